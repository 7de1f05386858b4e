//! The account tables as sea-orm entities.

pub mod user {
    use sea_orm::entity::prelude::*;

    use super::no_relations;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "users")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub email: String,
        pub password_hash: Option<String>,
        pub password_version: i64,
        pub is_admin: bool,
        pub is_email_vouched: bool,
        pub is_suspended: bool,
        pub created_at: i64,
    }

    no_relations!();
}

pub mod workspace {
    use sea_orm::entity::prelude::*;

    use super::no_relations;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "workspaces")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub name: String,
        pub is_self_registered: bool,
        pub default_expiry_days: Option<i64>,
        pub guest_hash: Option<Vec<u8>>,
        pub created_at: i64,
    }

    no_relations!();
}

pub mod member {
    use sea_orm::entity::prelude::*;

    use super::no_relations;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "members")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub workspace_id: i64,
        pub user_id: i64,
        pub role: String,
        pub created_at: i64,
    }

    no_relations!();
}

pub mod api_key {
    use sea_orm::entity::prelude::*;

    use super::no_relations;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "api_keys")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub member_id: i64,
        pub name: String,
        pub hash: Vec<u8>,
        pub hint: String,
        pub scope: String,
        pub created_at: i64,
        pub expires_at: Option<i64>,
        pub last_used_at: Option<i64>,
    }

    no_relations!();
}

pub mod ticket {
    use sea_orm::entity::prelude::*;

    use super::no_relations;

    #[derive(Clone, Debug, DeriveEntityModel)]
    #[sea_orm(table_name = "tickets")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub hash: Vec<u8>,
        pub purpose: String,
        pub user_id: Option<i64>,
        pub member_id: Option<i64>,
        pub key_id: Option<i64>,
        pub role: Option<String>,
        pub expires_at: i64,
    }

    no_relations!();
}

/// Joins are written in SQL.
macro_rules! no_relations {
    () => {
        #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
        pub enum Relation {}

        impl ActiveModelBehavior for ActiveModel {}
    };
}
use no_relations;

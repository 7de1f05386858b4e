-- The account whose suspension brought this workspace's about, and whose return ends it. Null for one of its own.
ALTER TABLE workspaces ADD COLUMN suspended_with BIGINT;

-- For earlier suspensions, only the audit log says whether an admin also suspended the workspace itself.
UPDATE workspaces SET suspended_with = (SELECT min(user_id) FROM members WHERE workspace_id = workspaces.id)
WHERE is_suspended
    AND (SELECT count(*) = 1 AND count(CASE WHEN users.is_suspended THEN 1 END) = 1
        FROM members JOIN users ON users.id = user_id WHERE workspace_id = workspaces.id)
    AND coalesce((SELECT action FROM audit_log
        WHERE action LIKE 'Suspended workspace ' || workspaces.id || ',%'
            OR action LIKE 'Restored workspace ' || workspaces.id || ',%'
        ORDER BY id DESC LIMIT 1), '') NOT LIKE 'Suspended%';

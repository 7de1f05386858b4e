use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A made-up authority, and its certificate for this machine. All are PEM files.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let (authority, key) = (
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap(),
            KeyPair::generate().unwrap(),
        );
        let names = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        let made = Self(TempDir::new().unwrap());
        fs::write(made.authority(), authority.pem()).unwrap();
        fs::write(made.certificate(), names.signed_by(&key, &authority).unwrap().pem()).unwrap();
        fs::write(made.key(), key.serialize_pem()).unwrap();
        fs::set_permissions(made.key(), fs::Permissions::from_mode(0o600)).unwrap();
        made
    }

    pub fn authority(&self) -> PathBuf {
        self.0.path().join("authority.pem")
    }

    pub fn certificate(&self) -> PathBuf {
        self.0.path().join("certificate.pem")
    }

    pub fn key(&self) -> PathBuf {
        self.0.path().join("key.pem")
    }
}

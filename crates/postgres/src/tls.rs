//! What libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey` mean, on rustls.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use sleuth_agent::Problem;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::Address;

/// The ways to try, in order, and the connector for them.
pub(crate) fn plan(address: &Address) -> Result<(&'static [SslMode], MakeRustlsConnect), Problem> {
    let asks_for_system = address.get("sslrootcert") == Some("system");
    let mode =
        address.get("sslmode").unwrap_or(if asks_for_system { "verify-full" } else { "prefer" });
    let is_socket =
        address.get("host").is_some_and(|host| host.starts_with('/') && !host.contains(','));
    let ways: &[SslMode] = match mode {
        "disable" => &[SslMode::Disable],
        "allow" => &[SslMode::Disable, SslMode::Require],
        "prefer" => &[SslMode::Prefer, SslMode::Disable],
        "require" | "verify-ca" | "verify-full" if is_socket => &[SslMode::Disable],
        "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
        _ => {
            return Err(Problem::new("the database's URL has an unknown sslmode")
                .hint("use disable, allow, prefer, require, verify-ca or verify-full"));
        }
    };
    if asks_for_system && mode != "verify-full" {
        return Err(Problem::new(format!("sslrootcert=system cannot go with sslmode={mode}"))
            .hint("use sslmode=verify-full"));
    }
    let failed = |error: Error| Problem::caused("cannot set up TLS for the database", &error);
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)?;
    let roots = file(address, "sslrootcert", "root.crt")
        .filter(|_| !asks_for_system && mode != "disable")
        .map(certificates)
        .transpose()?;
    let builder = if roots.is_none() && mode.starts_with("verify") {
        builder.with_platform_verifier().map_err(failed)?
    } else {
        let verifier = Verifier { roots, checks_name: mode == "verify-full", algorithms };
        builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
    };
    let own =
        file(address, "sslcert", "postgresql.crt").zip(file(address, "sslkey", "postgresql.key"));
    let mut config = match own.filter(|_| mode != "disable") {
        None => builder.with_no_client_auth(),
        Some((chain, path)) => {
            let key = PrivateKeyDer::from_pem_file(&path).map_err(|error| {
                Problem::caused(format!("cannot read {}", path.display()), &error)
                    .hint("sslkey must name a PEM file with no passphrase")
            })?;
            builder.with_client_auth_cert(certificates(chain)?, key).map_err(failed)?
        }
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((ways, MakeRustlsConnect::new(config)))
}

/// The file that the URL names, or else libpq's usual one if it is there.
fn file(address: &Address, key: &str, usual: &str) -> Option<PathBuf> {
    let usual =
        || Some(std::env::home_dir()?.join(".postgresql").join(usual)).filter(|it| it.is_file());
    address.get(key).map(PathBuf::from).or_else(usual)
}

fn certificates(path: PathBuf) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let hint = "sslrootcert and sslcert must name PEM files";
    match CertificateDer::pem_file_iter(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(Problem::new(format!("{} holds no certificate", path.display())).hint(hint)),
        Err(error) => {
            Err(Problem::caused(format!("cannot read {}", path.display()), &error).hint(hint))
        }
    }
}

/// Without roots it accepts any certificate, as `sslmode=require` does.
#[derive(Debug)]
struct Verifier {
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn decoded(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(own)?;
        if roots.contains(own) {
            // A self-signed certificate as its own root is usual here, and rustls refuses that.
            let end = decoded(own)?.tbs_certificate.validity.not_after.to_unix_duration();
            if end.as_secs() < now.as_secs() {
                return Err(CertificateError::Expired.into());
            }
        } else {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &store,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, own, signature, &self.algorithms)
    }

    /// By the key alone, since rustls cannot read the version 1 certificates that `openssl x509` makes.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = decoded(own)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &key.into(),
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

use super::running;
use super::server::Postgres;
use crate::support::assert_holds;

/// The server's certificate is for `localhost`. `old` is of version 1, and `own` signs itself.
const CERTIFICATES: &str = r#"
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    name=subjectAltName=DNS:localhost
    openssl req -x509 $key -subj /CN=root -keyout root.key -out root.crt
    openssl req -x509 $key -subj /CN=localhost -addext $name -keyout own.key -out own.crt
    for it in signed old postgres; do openssl req $key -subj /CN=$it -keyout $it.key -out $it.csr; done
    echo $name > extensions
    sign='openssl x509 -req -CA root.crt -CAkey root.key -CAcreateserial'
    for it in signed postgres; do $sign -extfile extensions -in $it.csr -out $it.crt; done
    $sign -in old.csr -out old.crt
    chmod 600 *.key"#;

fn serve_with(postgres: &Postgres, certificate: &str, method: &str) {
    postgres.shell(&format!(
        "cp {certificate}.crt data/server.crt; cp {certificate}.key data/server.key
         printf \"ssl = on\\nssl_ca_file = '../root.crt'\\n\" >> data/postgresql.conf
         printf 'local all all trust\\nhostssl all all all {method}\\n' > data/pg_hba.conf
         pg_ctl restart -t 300 -l log"
    ));
}

#[tokio::test]
async fn sslmode_means_what_it_does_in_libpq() {
    let postgres = Postgres::start();
    let is_encrypted =
        "answer(sql('select ssl from pg_stat_ssl where pid = pg_backend_pid()').ssl[0])";
    let (sleuth, _) = running(is_encrypted).await;
    let check = async |host: &str, parameters: &str, wanted: &str| {
        let parameters = parameters.replace("=./", &format!("={}/", postgres.path().display()));
        let url = format!(
            "{}?hostaddr=127.0.0.1&{parameters}",
            postgres.url().replace("127.0.0.1", host)
        );
        let ran = sleuth.run(&["ask", "Encrypted?", "-f", &url]).await;
        assert_holds(&if ran.code == Some(0) { ran.stdout } else { ran.error() }, wanted);
    };
    check("localhost", "", "false").await;
    check("localhost", "sslmode=require", "does not support TLS").await;

    postgres.shell(CERTIFICATES);
    serve_with(&postgres, "signed", "scram-sha-256");
    for (host, parameters, wanted) in [
        ("localhost", "", "true"),
        ("localhost", "sslmode=allow", "true"),
        ("localhost", "sslmode=disable", "no encryption"),
        ("localhost", "sslmode=require&channel_binding=require", "true"),
        ("localhost", "sslmode=require&sslrootcert=./own.crt", "UnknownIssuer"),
        ("localhost", "sslmode=verify-full", "sslrootcert=FILE"),
        ("localhost", "sslmode=verify-full&sslrootcert=./root.crt", "true"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=./root.crt", "not valid for name"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=./root.crt", "true"),
    ] {
        check(host, parameters, wanted).await;
    }
    serve_with(&postgres, "own", "scram-sha-256");
    check("localhost", "sslmode=verify-full&sslrootcert=./own.crt", "true").await;
    serve_with(&postgres, "old", "cert");
    check("localhost", "sslmode=require", "requires a valid client certificate").await;
    check("localhost", "sslmode=require&sslcert=./postgres.crt&sslkey=./postgres.key", "true")
        .await;
}

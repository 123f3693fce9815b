use sleuth_postgres::{Address, without_passwords};

#[test]
fn no_password_survives_in_a_url_that_is_shown() {
    let mut random = fastrand::Rng::with_seed(15);
    let pieces = ["zebra", "@", "/", "?", "#", ":", "%", "%40", "=", "&", ",", "[", "é", "7"];
    let places = [
        "db.example:6543/shop",
        "[::1]/a%20b?sslmode=require",
        "a:1,b:2/x?user=me@corp",
        "/shop?host=/run/pg",
    ];
    for _ in 0..2_000 {
        let password: String =
            (0..random.usize(1..8)).filter_map(|_| random.choice(pieces)).collect();
        let place = random.choice(places).unwrap();
        let (url, bare) =
            (format!("postgres://me:{password}@{place}"), format!("postgres://me@{place}"));
        let shown = Address::parse(&url).unwrap().to_string();
        assert_eq!(shown, Address::parse(&bare).unwrap().to_string(), "{url}");
        assert_eq!(Address::parse(&shown).unwrap().to_string(), shown);
        assert!(!without_passwords(&format!("Look at {url} now")).contains("zebra"), "{url}");
    }
}

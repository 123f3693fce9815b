use std::os::unix::fs::symlink;

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use tempfile::TempDir;

fn folder() -> (TempDir, Folder) {
    let home = TempDir::new().unwrap();
    let folder = Folder::at(&home.path().join("task")).unwrap();
    (home, folder)
}

#[test]
fn files_are_saved_under_safe_unused_names_and_listed() {
    let (_home, folder) = folder();
    let names = ["a.tar.gz", "a.tar.gz", "../../.env", "C:\\x\\-rf\n", ".."];
    let saved = names.map(|name| folder.save(name, b"12").unwrap());
    assert_eq!(saved, ["a.tar.gz", "a-2.tar.gz", "env", "rf", "file"]);
    folder.create("deep/er/b").unwrap();
    folder.create(".hidden").unwrap();
    let listed =
        [("a-2.tar.gz", 2), ("a.tar.gz", 2), ("deep/er/b", 0), ("env", 2), ("file", 2), ("rf", 2)];
    assert_eq!(folder.files(), listed.map(|(name, size)| (name.to_owned(), size)));
}

#[test]
fn reading_is_bounded_and_a_missing_file_lists_the_others() {
    let (_home, folder) = folder();
    folder.save("a", b"123").unwrap();
    assert_eq!(folder.read(folder.path().join("a").to_str().unwrap(), 3).unwrap(), b"123");
    assert_eq!(folder.read("./a", 2), Err(Problem::new("./a is larger than 2 B")));
    let missing = Problem::new("b does not exist").hint("the task's folder holds a");
    assert_eq!(folder.read("b", 3), Err(missing));
}

#[test]
fn nothing_outside_is_read_or_written() {
    let (home, folder) = folder();
    let secret = home.path().join("secret");
    std::fs::write(&secret, "kept").unwrap();
    symlink(&secret, folder.path().join("link")).unwrap();
    symlink(home.path(), folder.path().join("up")).unwrap();
    for (name, why) in [
        ("../secret", "is outside the task's folder"),
        (secret.to_str().unwrap(), "is outside the task's folder"),
        ("link", "leads through a link, and links are not followed"),
        ("up/secret", "leads through a link, and links are not followed"),
        (".", "is not a regular file"),
    ] {
        assert_eq!(folder.open(name).unwrap_err().message, format!("{name} {why}"));
        assert_eq!(folder.create(name).unwrap_err().message, format!("{name} {why}"));
    }
    assert_eq!(folder.save("link", b"").unwrap(), "link-2");
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "kept");
}

#[test]
fn any_wanted_name_gives_a_file_inside_the_folder() {
    let (_home, folder) = folder();
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = ["/", "\\", "..", ".", "-", " ", "\0", "é", "a", &"字".repeat(50)];
    let mut names: Vec<_> = (0..300)
        .map(|_| {
            let wanted: String =
                (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect();
            (folder.save(&wanted, b"").unwrap(), 0)
        })
        .collect();
    names.sort();
    assert_eq!(folder.files(), names);
}

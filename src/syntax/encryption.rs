//! Files that are kept encrypted in a repository, and decrypted before they are used.

/// How the files of git-crypt, Ansible Vault, age, PGP, OpenSSL and Git LFS start.
const HEADERS: [&[u8]; 8] = [
    b"\0GITCRYPT\0",
    b"$ANSIBLE_VAULT;",
    b"age-encryption.org/",
    b"-----BEGIN AGE ENCRYPTED FILE-----",
    b"-----BEGIN PGP MESSAGE-----",
    b"Salted__",
    b"U2FsdGVk",
    b"version https://git-lfs.",
];

/// How SOPS writes a value.
const CIPHERTEXT: &str = "ENC[AES256_GCM,data:";

/// Whether none of a file's content can be told. SOPS puts a format that it does not know into one value.
pub fn is_encrypted(bytes: &[u8]) -> bool {
    let start =
        String::from_utf8_lossy(&bytes[..bytes.len().min(64)]).replace(char::is_whitespace, "");
    HEADERS.iter().any(|header| bytes.starts_with(header))
        || start
            .strip_prefix("{\"data\":\"")
            .is_some_and(|value| value.starts_with(CIPHERTEXT))
}

/// Whether some text holds a value that SOPS has encrypted.
pub fn has_ciphertext(text: &str) -> bool {
    text.contains(CIPHERTEXT)
}

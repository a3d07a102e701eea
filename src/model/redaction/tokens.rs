//! What counts as one word. The build script uses this file too.

/// A path, an address or a name with a domain is one word, so that it is never judged by its parts.
pub fn is_part_of_word(character: char) -> bool {
    !character.is_ascii() || character.is_ascii_alphanumeric() || "_-.:/@\\".contains(character)
}

/// Takes off the full stop or the colon that follows a word in a sentence.
pub fn without_punctuation(word: &str) -> &str {
    word.trim_end_matches(['.', ':'])
}

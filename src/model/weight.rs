//! Token estimates from character classes, in place of a tokenizer.

/// About how many tokens `text` takes on Claude 4.6 or a recent GPT.
pub fn weigh(text: &str) -> u32 {
    let mut thousandths = 0u64;
    // Counting in bytes, 255 at a time, is what lets the compiler vectorise this.
    for chunk in text.as_bytes().chunks(255) {
        let count = |class: fn(u8) -> bool| {
            u64::from(chunk.iter().fold(0u8, |n, &b| n + u8::from(class(b))))
        };
        let letters = count(|b| b.is_ascii_alphabetic());
        let digits = count(|b| b.is_ascii_digit());
        let blanks = count(|b| b == b' ');
        let foreign = count(|b| !b.is_ascii());
        let marks = chunk.len() as u64 - letters - digits - blanks - foreign;
        thousandths += 180 * letters + 900 * digits + 70 * blanks + 350 * foreign + 700 * marks;
    }
    u32::try_from(thousandths.div_ceil(1000)).unwrap_or(u32::MAX)
}

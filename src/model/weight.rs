//! Size estimates for text, in place of a tokenizer.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// The estimated size of some text: about its token count on Claude 4.6 or a recent GPT.
///
/// Other tokenizers produce up to 50% more tokens, so a weight is not a token count. A call's
/// `TokenScale` converts weights to tokens. Arithmetic saturates, so that a damaged log cannot
/// cause an overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Weight(pub u32);

impl Weight {
    pub const ZERO: Self = Self(0);

    /// Weighs each byte by its class. A digit or a punctuation mark costs more than a letter.
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let thousandths = match bytes.last_chunk() {
            Some(last) => dispatch!(Level::new(), simd => thousandths_in(simd, bytes, last)),
            None => bytes.iter().map(|&byte| u64::from(BY_BYTE[usize::from(byte)])).sum(),
        };
        Self(u32::try_from(u64::div_ceil(thousandths, 1000)).unwrap_or(u32::MAX))
    }
}

/// The weight of a byte of each class, in thousandths.
const LETTER: u16 = 180;
const DIGIT: u16 = 900;
const SPACE: u16 = 70;
const NON_ASCII: u16 = 350;
const PUNCTUATION: u16 = 700;

const BY_BYTE: [u16; 256] = {
    let (mut weights, mut byte) = ([NON_ASCII; 256], 0_u8);
    while byte.is_ascii() {
        weights[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => LETTER,
            b'0'..=b'9' => DIGIT,
            b' ' => SPACE,
            _ => PUNCTUATION,
        };
        byte += 1;
    }
    weights
};

/// The sum of [`BY_BYTE`] over `bytes`, which end in `last`, taken 64 bytes at a time.
#[inline(always)]
fn thousandths_in<S: Simd>(simd: S, bytes: &[u8], last: &[u8; 64]) -> u64 {
    let (windows, tail) = bytes.as_chunks();
    let in_tail = !(u64::MAX >> tail.len());
    let mut counts = classes(simd, last).map(|marks| u64::from((marks & in_tail).count_ones()));
    for window in windows {
        for (count, marks) in counts.iter_mut().zip(classes(simd, window)) {
            *count += u64::from(marks.count_ones());
        }
    }
    let punctuation = bytes.len() as u64 - counts.iter().sum::<u64>();
    let weighed = counts.into_iter().zip([LETTER, DIGIT, SPACE, NON_ASCII]);
    weighed.chain([(punctuation, PUNCTUATION)]).map(|(count, it)| count * u64::from(it)).sum()
}

/// Which of 64 bytes are letters, digits, spaces, and outside ASCII, with one bit for each byte.
#[inline(always)]
fn classes<S: Simd>(simd: S, window: &[u8; 64]) -> [u64; 4] {
    let bytes = u8x64::load_array_ref(simd, window);
    // The subtractions wrap, so one comparison tests both ends of a range.
    [
        ((bytes | 0x20) - b'a').simd_lt(26).to_bitmask(),
        (bytes - b'0').simd_lt(10).to_bitmask(),
        bytes.simd_eq(b' ').to_bitmask(),
        bytes.cast_signed().simd_lt(0).to_bitmask(),
    ]
}

/// The weight of `text`, taken as a token count. Use it only where the model is not known.
pub fn weigh(text: &str) -> u32 {
    Weight::of(text).0
}

impl Add for Weight {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Weight {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Div<u32> for Weight {
    type Output = Self;

    fn div(self, divisor: u32) -> Self {
        Self(self.0 / divisor)
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        weights.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighs_each_byte_by_its_class_at_any_length() {
        let ascii = (0..128).map(char::from).collect::<String>();
        for text in [ascii + "é😀", "z".into(), "9".into(), " ".into(), "é".into()] {
            for times in [0, 1, 63, 64, 65, 127, 128, 5000] {
                let text = text.repeat(times);
                let thousandths = text.bytes().map(|byte| match byte {
                    b'a'..=b'z' | b'A'..=b'Z' => 180,
                    b'0'..=b'9' => 900,
                    b' ' => 70,
                    128.. => 350,
                    _ => 700,
                });
                assert_eq!(weigh(&text), thousandths.sum::<u32>().div_ceil(1000));
            }
        }
    }
}

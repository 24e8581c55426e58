//! Size estimates for text, in place of a tokenizer.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Sub};

use wide::{i8x16, u8x16};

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
        let (windows, tail) = text.as_bytes().as_chunks();
        let mut thousandths = tail.iter().map(|&byte| u64::from(BY_BYTE[usize::from(byte)])).sum();
        for run in windows.chunks(MOST_WINDOWS) {
            thousandths += thousandths_in(run);
        }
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

/// The sum of [`BY_BYTE`] over up to [`MOST_WINDOWS`] windows, 16 bytes at a time.
fn thousandths_in(windows: &[[u8; 16]]) -> u64 {
    let mut marks = [i8x16::ZERO; 4];
    for window in windows {
        marks.iter_mut().zip(classes(window)).for_each(|(sum, more)| *sum += more);
    }
    let counts = marks.map(total);
    let punctuation = 16 * windows.len() as u64 - counts.iter().sum::<u64>();
    let weighed = counts.into_iter().zip([LETTER, DIGIT, SPACE, NON_ASCII]);
    weighed.chain([(punctuation, PUNCTUATION)]).map(|(count, it)| count * u64::from(it)).sum()
}

/// Each byte of a vector counts down, and more windows than this would take it below -127.
const MOST_WINDOWS: usize = 126;

/// Which of 16 bytes are letters, digits, spaces, and outside ASCII. Each match is marked by -1.
#[inline(always)]
fn classes(window: &[u8; 16]) -> [i8x16; 4] {
    let (bytes, all) = (u8x16::from_array(*window).cast_signed(), i8x16::splat);
    // The addition wraps, and moves the range to the lowest numbers. One comparison then tests it.
    let within = |bytes: i8x16, first: u8, count: i8| {
        (bytes + all(i8::MIN.wrapping_sub_unsigned(first))).simd_lt(all(i8::MIN + count))
    };
    [
        within(bytes | all(0x20), b'a', 26),
        within(bytes, b'0', 10),
        bytes.simd_eq(all(b' ' as i8)),
        bytes.simd_lt(all(0)),
    ]
}

/// The number of matches in a sum of marks.
#[inline(always)]
fn total(marks: i8x16) -> u64 {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    let counts = u128::from_ne_bytes((-marks).cast_unsigned().to_array());
    let bytes = counts as u64 + (counts >> 64) as u64;
    let pairs = (bytes & EVEN_BYTES) + (bytes >> 8 & EVEN_BYTES);
    pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48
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
            for times in [0, 1, 15, 16, 17, 2015, 2016, 2017, 2033, 5000] {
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

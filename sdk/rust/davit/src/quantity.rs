use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::decode::scalar;

const BILLION: i128 = 1_000_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount such as `500m`, `1.5Gi` or `2e3`, as in Kubernetes' `resource.Quantity`.
///
/// It is exact to a billionth, and rounds anything finer away from zero. Arithmetic keeps the
/// notation of the left side, and panics beyond about 10^29.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
    written: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    /// `None` if `text` is malformed or too large.
    pub fn parse(text: &str) -> Option<Quantity> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (number, suffix) = unsigned
            .split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut digits: Vec<u32> =
            whole.chars().chain(fraction.chars()).map(|c| c.to_digit(10)).collect::<Option<_>>()?;
        digits.first()?;
        let (notation, exponent) = read_suffix(suffix, &mut digits)?;
        // The digits before this position are whole billionths.
        let end = usize::try_from((digits.len() - fraction.len()) as i64 + exponent + 9).unwrap_or(0);
        let digit = |i: usize| i128::from(digits.get(i).copied().unwrap_or(0));
        let nanos = (0..end).try_fold(0_i128, |nanos, i| nanos.checked_mul(10)?.checked_add(digit(i)))?;
        let nanos = nanos.checked_add(digits.iter().skip(end).any(|digit| *digit != 0).into())?;
        Some(Quantity {
            nanos: if text.starts_with('-') { -nanos } else { nanos },
            notation,
            written: Some(text.into()),
        })
    }

    /// Rounded away from zero. `None` if it does not fit.
    pub fn value(&self) -> Option<i64> {
        self.in_units_of(BILLION)
    }

    /// In thousandths, rounded away from zero. `None` if it does not fit.
    pub fn milli_value(&self) -> Option<i64> {
        self.in_units_of(BILLION / 1000)
    }

    /// The nearest floating-point number.
    pub fn as_f64(&self) -> f64 {
        self.nanos as f64 / 1e9
    }

    fn in_units_of(&self, unit: i128) -> Option<i64> {
        (self.nanos / unit + (self.nanos % unit).signum()).try_into().ok()
    }

    fn with(&self, nanos: Option<i128>) -> Quantity {
        Quantity { nanos: nanos.expect("a quantity has overflowed"), notation: self.notation, written: None }
    }
}

/// Gives the power of ten. A binary suffix multiplies `digits` instead.
fn read_suffix(suffix: &str, digits: &mut Vec<u32>) -> Option<(Notation, i64)> {
    if let Some(position) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((Notation::Decimal, 3 * position as i64 - 9));
    }
    if let Some(position) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        // Room for the 19 digits that the largest suffix adds.
        digits.splice(0..0, [0; 19]);
        for _ in 0..=position {
            let mut carry = 0;
            for digit in digits.iter_mut().rev() {
                carry += *digit * 1024;
                (*digit, carry) = (carry % 10, carry / 10);
            }
        }
        return Some((Notation::Binary, 0));
    }
    Some((Notation::Exponent, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into()))
}

/// As it was written or, after arithmetic, in the form that the API server would give it.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.written {
            Some(Value::String(text)) => return f.write_str(text),
            Some(number) => return write!(f, "{number}"),
            None if self.nanos == 0 => return f.write_str("0"),
            None => {}
        }
        let binary = self.notation == Notation::Binary
            && self.nanos % BILLION == 0
            && (self.nanos / BILLION).abs() >= 1024;
        let (mut number, base, most) =
            if binary { (self.nanos / BILLION, 1024, 6) } else { (self.nanos, 1000, 9) };
        let mut steps: usize = 0;
        while steps < most && number % base == 0 {
            (number, steps) = (number / base, steps + 1);
        }
        match self.notation {
            _ if binary => write!(f, "{number}{}", steps.checked_sub(1).map_or("", |i| BINARY_SUFFIXES[i])),
            Notation::Exponent if steps != 3 => write!(f, "{number}e{}", 3 * steps as i64 - 9),
            _ => write!(f, "{number}{}", DECIMAL_SUFFIXES[steps]),
        }
    }
}

impl From<i64> for Quantity {
    fn from(value: i64) -> Quantity {
        Quantity::default().with(Some(i128::from(value) * BILLION))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Add<&Quantity> for Quantity {
    type Output = Quantity;

    fn add(self, other: &Quantity) -> Quantity {
        (if self.nanos == 0 { other } else { &self }).with(self.nanos.checked_add(other.nanos))
    }
}

impl AddAssign<&Quantity> for Quantity {
    fn add_assign(&mut self, other: &Quantity) {
        *self = std::mem::take(self) + other;
    }
}

impl Sub<&Quantity> for Quantity {
    type Output = Quantity;

    fn sub(self, other: &Quantity) -> Quantity {
        self.add(&other.clone().neg())
    }
}

impl Neg for Quantity {
    type Output = Quantity;

    fn neg(self) -> Quantity {
        self.with(self.nanos.checked_neg())
    }
}

impl Mul<i64> for Quantity {
    type Output = Quantity;

    fn mul(self, factor: i64) -> Quantity {
        self.with(self.nanos.checked_mul(factor.into()))
    }
}

impl<'a> Sum<&'a Quantity> for Quantity {
    fn sum<I: Iterator<Item = &'a Quantity>>(quantities: I) -> Quantity {
        quantities.fold(Quantity::default(), Add::add)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.written {
            Some(written) => written.serialize(serializer),
            None => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "a quantity such as 500m or 1Gi", |value| {
            let parsed = Quantity::parse(&value.as_str().map_or_else(|| value.to_string(), String::from))?;
            Some(Quantity { written: Some(value), ..parsed })
        })
    }
}

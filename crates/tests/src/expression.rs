//! The arithmetic of a test file's comments: C's operators, on 64-bit integers or on floats.

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 8] =
    [&["|"], &["^"], &["&"], &["==", "!="], &["<=", ">=", "<", ">"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

#[derive(Clone, Copy, Debug)]
enum Number {
    Integer(i64),
    Float(f64),
}

use Number::{Float, Integer};

impl Number {
    fn float(self) -> f64 {
        match self {
            Integer(integer) => integer as f64,
            Float(float) => float,
        }
    }
}

/// The word that `text` stands for: the low bits of an integer, or a 32-bit float.
pub fn evaluate(text: &str, variable: &dyn Fn(&str) -> Option<i64>) -> u32 {
    let mut parser = Parser { rest: text, variable };
    let number = parser.conditional();
    assert!(parser.rest.trim().is_empty(), "cannot read {:?} in {text:?}", parser.rest);
    match number {
        Integer(integer) => integer as u32,
        Float(float) => (float as f32).to_bits(),
    }
}

struct Parser<'a> {
    rest: &'a str,
    variable: &'a dyn Fn(&str) -> Option<i64>,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn conditional(&mut self) -> Number {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        let taken = self.conditional();
        assert!(self.eat(":"), "expected ':' at {:?}", self.rest);
        let other = self.conditional();
        if condition.float() != 0.0 { taken } else { other }
    }

    fn binary(&mut self, level: usize) -> Number {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = apply(operator, left, self.binary(level + 1));
        }
        left
    }

    fn unary(&mut self) -> Number {
        if self.eat("-") {
            return apply("*", Integer(-1), self.unary());
        } else if self.eat("~") {
            return apply("^", Integer(-1), self.unary());
        } else if self.eat("(") {
            let inner = self.conditional();
            assert!(self.eat(")"), "expected ')' at {:?}", self.rest);
            return inner;
        }
        let rest = self.rest.trim_start();
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)).unwrap_or(rest.len());
        let (atom, rest) = rest.split_at(length);
        self.rest = rest;
        let hexadecimal = atom.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let integer = hexadecimal.map(u64::cast_signed).or(atom.parse().ok()).or_else(|| (self.variable)(atom));
        integer.map(Integer).or(atom.parse().ok().map(Float)).unwrap_or_else(|| panic!("what is {atom:?}?"))
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Number {
    let (a, b) = (left.float(), right.float());
    match (operator, left, right) {
        ("==", ..) => Integer((a == b).into()),
        ("!=", ..) => Integer((a != b).into()),
        ("<", ..) => Integer((a < b).into()),
        (">", ..) => Integer((a > b).into()),
        ("<=", ..) => Integer((a <= b).into()),
        (">=", ..) => Integer((a >= b).into()),
        (_, Integer(a), Integer(b)) => Integer(match operator {
            "|" => a | b,
            "^" => a ^ b,
            "&" => a & b,
            "<<" => a.wrapping_shl(b as u32),
            ">>" => a.wrapping_shr(b as u32),
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" => a / b,
            _ => a % b,
        }),
        ("+", ..) => Float(a + b),
        ("-", ..) => Float(a - b),
        ("*", ..) => Float(a * b),
        ("/", ..) => Float(a / b),
        _ => panic!("{operator} takes integers"),
    }
}

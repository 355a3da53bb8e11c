//! Every opcode of both profiles, one a line: `number mnemonic (sources -> results) [flags] = class;`.
//!
//! Sources are in the order of [`Inst::src`](crate::Inst::src), and `No` is a slot that the opcode leaves empty.

mod memory;
mod scalar;
mod vector;

use memory::memory;
use scalar::scalar;
use vector::vector;

use crate::row::{AtomicOp::*, Class::*, Part::*};
use crate::row::{Cond, Data, Family, Flags, Lod, Row, Ty};

macro_rules! table {
    (; $($family:ident {
        $($code:literal $name:ident ($($src:ident)* -> $($dst:ident)*) $([$($flag:ident)*])? $(= $class:expr)?;)*
    })*) => {
        /// An operation, spelled as its mnemonic. One variant stands for all of its encodings.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Opcode {
            $($($name,)*)*
        }

        impl Opcode {
            /// Every opcode, in the order of their discriminants.
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        pub(crate) static ROWS: [Row; Opcode::ALL.len()] = [$($(
            Row::new(stringify!($name), Family::$family, $code, &[$(Ty::$src),*], &[$(Ty::$dst),*])
                $($(.with_flag(Flags::$flag))*)?
                $(.with_class($class))?,
        )*)*];
    };
}

// Each adds its rows, and passes them all to the next.
scalar! { vector memory table; }

//! The operations, one row each.
//!
//! A row gives the number of value operands (`LIST`: any number) and the traits that passes rely on. An operation
//! with fewer than three operands, or with a list, also has a 32-bit immediate `imm`; each has a byte `aux`.

/// What passes may assume about an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u16);

impl Traits {
    /// The result depends on the operands alone, so equal instructions are one value.
    pub const PURE: Self = Self(1);
    /// Pure, and [`eval`](crate::eval::eval) computes it, one lane at a time.
    pub const ALU: Self = Self(1 | 2);
    /// The first two operands may be swapped.
    pub const COMMUTES: Self = Self(4);
    /// The result is a `Bool`.
    pub const TEST: Self = Self(8);
    /// `aux` holds the [`FloatMode`](crate::FloatMode).
    pub const FLOAT: Self = Self(16);
    /// Operand 0 is the mask of the lanes that execute it. The result is unspecified in the others, whose operands do
    /// not matter. It is removed if its result is unused.
    pub const MASKED: Self = Self(32);
    /// Masked, and kept even if its result is unused.
    pub const EFFECT: Self = Self(32 | 64);
    /// It reads the operands of other lanes, or acts once for the wave.
    pub const CROSS: Self = Self(128);
    /// It reads the operands of the other lanes of its quad, whether they execute it or not.
    pub const QUAD: Self = Self(256);
    /// It gives the program its structure.
    pub const CONTROL: Self = Self(512);
    /// The result differs between lanes whatever the operands are.
    pub const VARYING: Self = Self(1024);
    /// The result is the same in all lanes whatever the operands are.
    pub const UNIFORM: Self = Self(2048);
    /// The result is not known before the shader runs, whatever the operands are.
    pub const DYNAMIC: Self = Self(4096);
    /// It accesses memory outside LDS that other lanes can reach. With `EFFECT`, it writes.
    pub const GLOBAL: Self = Self(8192);
    /// No trait.
    pub const PLAIN: Self = Self(0);

    /// Whether all of `other` is here.
    #[inline]
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `self` is also in `a` or `b`, both single traits.
    #[inline]
    pub const fn has_either(self, a: Self, b: Self) -> bool {
        self.0 & (a.0 | b.0) != 0
    }
}

/// The arity of an operation whose operands are in the function's pool.
pub(crate) const LIST: u8 = 4;

macro_rules! ops {
    ($($(#[$doc:meta])* $name:ident($arity:expr) $($traits:ident)|+;)*) => {
        /// An operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $name,)* }

        /// Padded to 256 rows, so that indexing by an `Op` needs no bounds check.
        const ROWS: &[(Traits, u8); 256] = &{
            let mut rows = [(Traits::PLAIN, 0); 256];
            $(rows[Op::$name as usize] = (Traits($(Traits::$traits.0)|+), $arity);)*
            rows
        };
    };
}

ops! {
    // Leaves. `Undef` and `Const` have no position: they are visible everywhere.
    /// Any value.
    Undef(0) PURE;
    /// [`Inst::bits`](crate::Inst::bits).
    Const(0) PURE;
    /// Its operand, in place of a value that a pass retired. Finished programs have none.
    Copy(1) PLAIN;
    /// Word `imm` of a `Tuple`.
    Extract(1) PURE;
    /// Its operands as a `Tuple`, which [`Builder::extract`](crate::Builder::extract) sees through.
    /// Lowering uses it, and emits none.
    Words(LIST) PURE;

    // Launch state.
    /// User SGPR `imm`.
    UserData(0) PURE;
    /// Half `imm` of the entry address.
    CodeBase(0) PURE;
    /// The workgroup's id in dimension `imm`.
    WorkgroupId(0) PURE | DYNAMIC;
    /// The id within the workgroup in dimension `imm`.
    LocalId(0) PURE | VARYING;
    /// The wave's index in its workgroup.
    WaveId(0) PURE | DYNAMIC;
    /// The number of waves in the workgroup.
    WaveCount(0) PURE | DYNAMIC;
    /// The lane's index in its wave.
    LaneId(0) PURE | VARYING;
    /// The lanes that were launched: those with a thread or a vertex, or in a quad with a covered pixel.
    Launched(0) PURE | VARYING;
    /// The lanes with a covered pixel.
    Covered(0) PURE | VARYING;

    // Integers, of the operands' width. They wrap, and a shift count (a `B32`) is taken modulo the width.
    /// a + b.
    Add(2) ALU | COMMUTES;
    /// a - b.
    Sub(2) ALU;
    /// a * b.
    Mul(2) ALU | COMMUTES;
    /// The upper half of an unsigned 32-bit product.
    MulHiU(2) ALU | COMMUTES;
    /// The upper half of a signed 32-bit product.
    MulHiS(2) ALU | COMMUTES;
    /// a / b, unsigned; b is not 0.
    DivU(2) ALU;
    /// a % b, unsigned; b is not 0.
    RemU(2) ALU;
    /// Bitwise or logical and.
    And(2) ALU | COMMUTES;
    /// Bitwise or logical or.
    Or(2) ALU | COMMUTES;
    /// Bitwise or logical exclusive or.
    Xor(2) ALU | COMMUTES;
    /// Bitwise or logical not.
    Not(1) ALU;
    /// a << b.
    Shl(2) ALU;
    /// a >> b, unsigned.
    Shr(2) ALU;
    /// a >> b, signed.
    Sar(2) ALU;
    /// The unsigned minimum.
    MinU(2) ALU | COMMUTES;
    /// The unsigned maximum.
    MaxU(2) ALU | COMMUTES;
    /// The signed minimum.
    MinS(2) ALU | COMMUTES;
    /// The signed maximum.
    MaxS(2) ALU | COMMUTES;
    /// The number of ones in a `B32`.
    BitCount(1) ALU;
    /// A `B32` with its bits in reverse order.
    BitReverse(1) ALU;
    /// The index of the lowest one in a `B32`, or -1.
    FindLsb(1) ALU;
    /// The index of the highest one in a `B32`, or -1.
    FindMsb(1) ALU;
    /// c bits of the `B32` a from bit b, zero-extended; b + c is at most 32.
    FieldU(3) ALU;
    /// c bits of the `B32` a from bit b, sign-extended; b + c is at most 32.
    FieldS(3) ALU;
    /// a == b.
    Eq(2) ALU | COMMUTES | TEST;
    /// a < b, unsigned. The other comparisons are these with `Not`, or with the operands swapped.
    LtU(2) ALU | TEST;
    /// a < b, signed.
    LtS(2) ALU | TEST;
    /// a ? b : c.
    Select(3) ALU;
    /// a ? b : c, where a is an EXEC mask, b the value written and c the register's old contents.
    Merge(3) ALU;
    /// The `B64` with halves a (low) and b.
    Pack(2) ALU;
    /// The low half of a `B64`.
    Lo(1) ALU;
    /// The high half of a `B64`.
    Hi(1) ALU;
    /// The low 16 bits of a `B32`, as an `F16`.
    Half(1) ALU;
    /// The bits of an `F16`, zero-extended to a `B32`.
    HalfBits(1) ALU;

    // Floats, of the operands' width, as the hardware computes them. None is contracted or reordered.
    /// Flips the sign bit.
    FNeg(1) ALU;
    /// Clears the sign bit.
    FAbs(1) ALU;
    /// a + b.
    FAdd(2) ALU | FLOAT | COMMUTES;
    /// a - b.
    FSub(2) ALU | FLOAT;
    /// a * b.
    FMul(2) ALU | FLOAT | COMMUTES;
    /// a * b + c, rounded once.
    Fma(3) ALU | FLOAT;
    /// The minimum; a NaN loses to a number.
    FMin(2) ALU | FLOAT | COMMUTES;
    /// The maximum; a NaN loses to a number.
    FMax(2) ALU | FLOAT | COMMUTES;
    /// Clamps to 0..=1; NaN becomes 0.
    Saturate(1) ALU | FLOAT;
    /// Rounds down.
    Floor(1) ALU | FLOAT;
    /// Rounds up.
    Ceil(1) ALU | FLOAT;
    /// Rounds toward zero.
    Trunc(1) ALU | FLOAT;
    /// Rounds to nearest, ties to even.
    Round(1) ALU | FLOAT;
    /// a - floor(a), kept below 1.
    Fract(1) ALU | FLOAT;
    /// 1 / a.
    Rcp(1) ALU | FLOAT;
    /// 1 / sqrt(a).
    Rsq(1) ALU | FLOAT;
    /// The square root.
    Sqrt(1) ALU | FLOAT;
    /// 2 to the power a.
    Exp2(1) ALU | FLOAT;
    /// The logarithm to base 2.
    Log2(1) ALU | FLOAT;
    /// The sine of a turns.
    Sin(1) ALU | FLOAT;
    /// The cosine of a turns.
    Cos(1) ALU | FLOAT;
    /// a * 2^b, for any signed `B32` b.
    Ldexp(2) ALU | FLOAT;
    /// a == b; false with a NaN, like the next three.
    FEq(2) ALU | FLOAT | COMMUTES | TEST;
    /// a < b or a > b.
    FNe(2) ALU | FLOAT | COMMUTES | TEST;
    /// a < b.
    FLt(2) ALU | FLOAT | TEST;
    /// a <= b.
    FLe(2) ALU | FLOAT | TEST;
    /// Whether a is a NaN.
    IsNan(1) ALU | TEST;
    /// A float at the result's width.
    FConvert(1) ALU | FLOAT;
    /// A signed `B32` as a float.
    SToF(1) ALU | FLOAT;
    /// An unsigned `B32` as a float.
    UToF(1) ALU | FLOAT;
    /// A float as a signed `B32`: truncates, saturates, and sends NaN to 0.
    FToS(1) ALU;
    /// A float as an unsigned `B32`: truncates, saturates, and sends NaN to 0.
    FToU(1) ALU;
    /// Two 32-bit floats as halves in one `B32`, rounded toward zero.
    PackHalfRtz(2) ALU;
    /// The cube face that the direction (a, b, c) points at, as a float from 0 to 5.
    CubeId(3) ALU | FLOAT;
    /// The direction's component along the first axis of that face.
    CubeSc(3) ALU | FLOAT;
    /// The direction's component along the second axis of that face.
    CubeTc(3) ALU | FLOAT;
    /// Twice the direction's component toward that face.
    CubeMa(3) ALU | FLOAT;

    // Lanes. All lanes of the wave take part, whatever EXEC is.
    /// Half `imm` of a mask, as a number.
    Ballot(1) PURE | CROSS | UNIFORM | DYNAMIC;
    /// The lane's own bit of the number with halves a (low) and b.
    LaneBit(2) PURE | VARYING | TEST;
    /// Whether a mask has any lane. Under the per-lane plan: the lane's own bit, or with `aux` 1 any of its quad's.
    Any(1) PURE | CROSS | UNIFORM | DYNAMIC | TEST;
    /// The whole quads that a mask touches.
    WholeQuad(1) PURE | QUAD | TEST;
    /// a in lane b, which is uniform and below the wave size.
    ReadLane(2) PURE | CROSS | UNIFORM | DYNAMIC;
    /// b in the first lane of the mask a; unspecified if there is none.
    ReadFirst(2) PURE | CROSS | UNIFORM | DYNAMIC;
    /// a, with b in lane c.
    WriteLane(3) PURE | VARYING;
    /// a in lane b, which lies in the same aligned group of `imm` lanes. `aux` is a note of the lifter's.
    Shuffle(2) PURE | CROSS | VARYING;
    /// The `B32` a of all lanes, combined in any order. `imm` is a [`Combiner`](crate::reduce::Combiner)'s. In a vertex
    /// or a pixel shader, a is neutral in the lanes that were not launched.
    Reduce(1) PURE | CROSS | UNIFORM | DYNAMIC;
    /// Likewise, of the lanes up to each.
    Scan(1) PURE | CROSS | VARYING;

    /// The translation holds only while a, which the CPU can compute, equals `imm`. Always kept.
    Pin(1) PLAIN;
    /// Shows words to a debugger, as the [`Probe`](crate::probe::Probe) `imm` says. The operands are the mask and the words.
    Probe(LIST) EFFECT;

    // The vertex and pixel stages. `stage` explains their immediates.
    /// The [`SystemValue`](crate::stage::SystemValue) `imm`.
    SystemValue(0) PURE | VARYING;
    /// The weight of vertex 1 (I) or 2 (J): see [`Weighting::barycentric`](crate::stage::Weighting::barycentric).
    Barycentric(0) PURE | VARYING;
    /// The [`Attribute`](crate::stage::Attribute) `imm`.
    Attribute(0) PURE | VARYING;
    /// The attribute `imm` with a as the weight of vertex 1 and b as that of vertex 2. Wave programs only.
    Interpolate(2) PURE | VARYING;
    /// Writes the [`Output`](crate::stage::Output) `imm`. The operands are the mask and the words.
    Export(LIST) EFFECT;
    /// Keeps the pixels of the mask, right before a `Return`. One that never comes to this is discarded.
    Survive(1) EFFECT;
    /// Discards the pixel, right before a `Return`. Host programs only.
    Discard(1) EFFECT;

    // Synchronisation.
    /// Waits for the workgroup's other waves, and orders memory with them. The mask is all lanes.
    Barrier(1) EFFECT;
    /// A barrier that waves which have ended keep coming to, in round c. The result is whether b holds in any wave.
    Rendezvous(3) EFFECT | UNIFORM | TEST;
    /// Orders the memory accesses of the wave's lanes with each other. The mask is all lanes. In a wave program it only
    /// marks where the guest waits for its stores, and the plan decides where the host must.
    Lockstep(1) EFFECT;

    // Host programs only: one invocation's view of its subgroup.
    /// `LocalInvocationIndex`.
    LocalIndex(0) PURE | VARYING;
    /// The workgroup's size in dimension `imm`, from a specialisation constant.
    WorkgroupSize(0) PURE | DYNAMIC;
    /// `SubgroupId`.
    SubgroupId(0) PURE | VARYING;
    /// `SubgroupLocalInvocationId`.
    SubgroupLane(0) PURE | VARYING;
    /// The four words of a ballot, as a `Tuple`.
    SubgroupBallot(1) PURE | VARYING;
    /// Whether a holds in any invocation.
    SubgroupAny(1) PURE | VARYING | TEST;
    /// The `B32` a in invocation b.
    SubgroupShuffle(2) PURE | VARYING;
    /// The `B32` a in the invocation whose index differs by the bits of `imm`.
    SubgroupShuffleXor(1) PURE | VARYING;
    /// As `Reduce` or `Scan`, over the invocations.
    SubgroupCombine(1) PURE | VARYING;
    /// The difference of the 32-bit float a across the quad: in y if bit 0 of `imm` is set, coarse if bit 1 is.
    /// Wave programs use it too.
    Derivative(1) PURE | QUAD | VARYING;

    // Structure: see `Func`. `imm` is the construct.
    /// Opens a construct whose first arm runs if a holds.
    If(1) CONTROL;
    /// Begins the second arm of an `If`, or the last arm of a `Switch`, which runs if no case matches.
    Else(0) CONTROL;
    /// Opens a construct with one arm, which `Continue` repeats.
    Loop(0) CONTROL;
    /// Opens a construct with one arm, which `Break` leaves early.
    Scope(0) CONTROL;
    /// Opens a construct that runs the arm which the `B32` a selects.
    Switch(1) CONTROL;
    /// Begins the arm for [`Inst::index`](crate::Inst::index).
    Case(0) CONTROL;
    /// Closes a construct.
    End(0) CONTROL;
    /// Goes to the end of a construct, as its edge [`Inst::index`](crate::Inst::index).
    Break(0) CONTROL;
    /// Goes to the start of a loop, as its edge [`Inst::index`](crate::Inst::index). Edge 0 is the loop's entry.
    Continue(0) CONTROL;
    /// Ends the wave. `aux` is 1 where an indirect branch went to code that the translation does not have.
    Return(0) CONTROL;
    /// The operand of the edge that was taken. `aux` is 1 at the start of a loop, and 0 at the end of a construct.
    Phi(LIST) PLAIN;

    // Memory. In a masked access, `imm` is a `wavelift_isa::memory::Access`, and the result of one that reads is a
    // `Tuple`. Addresses have any alignment. A narrow load is zero-extended.
    /// `aux` words at the address with halves a (low) and b, plus c. Nothing that the shader does changes them.
    ScalarLoad(3) PURE;
    /// `aux` words through the four words of a buffer descriptor, at the offset in the fifth operand. Likewise fixed.
    ScalarBufferLoad(LIST) PURE;
    /// `aux` bytes of LDS, as a `Tuple`. The operands are the mask and the byte address.
    LdsLoad(LIST) MASKED;
    /// Stores `aux` bytes in LDS. The operands are the mask, the byte address and the words.
    LdsStore(LIST) EFFECT;
    /// The atomic `imm` on `aux` bytes of LDS, giving the old words. The operands are those of a store.
    LdsAtomic(LIST) EFFECT;
    /// As `LdsLoad`, in the lane's private memory.
    ScratchLoad(LIST) MASKED | VARYING;
    /// As `LdsStore`, in the lane's private memory.
    ScratchStore(LIST) EFFECT;
    /// As `LdsAtomic`, in the lane's private memory.
    ScratchAtomic(LIST) EFFECT;
    /// `aux` bytes, or formatted components. The operands are the mask, the four words of a buffer descriptor, the
    /// index, the offset and the scalar offset.
    BufferLoad(LIST) MASKED | GLOBAL | VARYING;
    /// The operands are those of the load, and then the words.
    BufferStore(LIST) EFFECT | GLOBAL;
    /// The operands are those of the store.
    BufferAtomic(LIST) EFFECT | GLOBAL;
    /// `aux` bytes. The operands are the mask, the halves of an address, and an unsigned offset from it.
    GlobalLoad(LIST) MASKED | GLOBAL;
    /// The operands are those of the load, and then the words.
    GlobalStore(LIST) EFFECT | GLOBAL;
    /// The operands are those of the store.
    GlobalAtomic(LIST) EFFECT | GLOBAL;
    /// Orders the lane's accesses as other workgroups see them. `imm` is 1 where the guest invalidates the cache that
    /// workgroups share, and 0 where it waits for its stores.
    Fence(1) EFFECT;
    /// Host programs only, like the next three: word `imm` of the constants block.
    DrawConstant(0) PURE;
    /// `aux` bytes as a `Tuple`, which is 0 outside the mask. `imm` is a `wavelift_lower::Place`, which says what
    /// operands follow the mask.
    HostLoad(LIST) MASKED;
    /// The operands are those of the load, and then the words.
    HostStore(LIST) EFFECT;
    /// The operands are those of the store. The old words are 0 outside the mask.
    HostAtomic(LIST) EFFECT;

    // Images. `imm` is an `ImageAccess`, and the operands are a `Sampling` or a `TexelOperands`.
    /// A sample or a gather whose level is given: four words, after `DST_SEL`.
    ImageSample(LIST) MASKED;
    /// Likewise, with the level from the quad's coordinates. It also queries that level.
    ImageSampleQuad(LIST) MASKED | QUAD;
    /// The four words of a texel.
    ImageLoad(LIST) MASKED | GLOBAL;
    /// Stores four words in a texel.
    ImageStore(LIST) EFFECT | GLOBAL;
    /// An atomic on a texel, giving its old words.
    ImageAtomic(LIST) EFFECT | GLOBAL;
    /// The `NumericClass` of the image of an access, as a number. The operands are the mask and the descriptor.
    ImageClass(LIST) MASKED;

    // Images in host programs: see `wavelift_lower::images`.
    /// A sample, as a `Tuple`.
    HostSample(LIST) MASKED;
    /// A gather, as a `Tuple`.
    HostGather(LIST) MASKED;
    /// The level that a sample would read and its unclamped level of detail, as a `Tuple`.
    HostLod(LIST) MASKED;
    /// The sizes of a level, and in word 3 the number of levels or samples, as a `Tuple`.
    HostImageSize(LIST) MASKED;
    /// The four words of a texel.
    HostImageRead(LIST) MASKED;
    /// Stores four words in a texel.
    HostImageWrite(LIST) EFFECT;
    /// An atomic on a texel, giving its old words.
    HostImageAtomic(LIST) EFFECT;
    /// The descriptor table's entry for a descriptor. The operands are `TRUE`, whether to report a miss, the tag and
    /// eight words.
    FindDescriptor(LIST) MASKED;
}

impl Op {
    /// What passes may assume about it.
    #[inline]
    pub fn traits(self) -> Traits {
        ROWS[self as usize].0
    }

    /// Whether it has all of `traits`.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.traits().has(traits)
    }

    #[inline]
    pub(crate) fn arity(self) -> u8 {
        ROWS[self as usize].1
    }

    /// Whether it is a wave program's load, store or atomic, other than of an image.
    #[inline]
    pub fn accesses_memory(self) -> bool {
        (Self::ScalarLoad as u8..=Self::GlobalAtomic as u8).contains(&(self as u8))
    }

    /// Whether its operands are in the function's pool.
    #[inline]
    pub fn takes_list(self) -> bool {
        self.arity() == LIST
    }
}

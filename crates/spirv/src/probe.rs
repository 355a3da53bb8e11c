//! Probes that record into a storage buffer, whose layout [`wavelift_ir::probe::buffer`] gives.

use spirv::{BuiltIn, Capability, Decoration, Op as S, Scope, StorageClass};
use wavelift_ir::Value;
use wavelift_ir::probe::{Probe, buffer};
use wavelift_isa::state::Stage;

use crate::debug_info::DebugInfo;
use crate::module::{Id, Module, Type};
use crate::writer::Writer;

const PAIR: Type = Type::U32.vector(2);

/// What the probes so far have declared.
#[derive(Debug, Default)]
pub struct Debugger {
    pub info: DebugInfo,
    buffer: Id,
    /// By slice: the next pair of its stream, and the end of that.
    cursors: Vec<Id>,
}

impl Module {
    fn probe_buffer(&mut self, binding: u32) -> Id {
        let pair = self.ty(PAIR);
        let array = self.unique_type(S::TypeRuntimeArray, &[pair]);
        self.decorate(array, Decoration::ArrayStride, &[8]);
        let block = self.unique_type(S::TypeStruct, &[array]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorate_member(block, 0, Decoration::Offset, &[0]);
        let variable = self.variable(StorageClass::StorageBuffer, block);
        self.decorate(variable, Decoration::DescriptorSet, &[buffer::SET]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        variable
    }

    /// A pointer to word `word` of a pair of the header.
    fn header_word(&mut self, buffer: Id, pair: u32, word: u32) -> Id {
        let pointer = self.pointer(StorageClass::StorageBuffer, Type::U32);
        let [member, pair, word] = [0, pair, word].map(|index| self.const_u32(index));
        self.op(S::AccessChain, pointer, &[buffer, member, pair, word])
    }

    fn load_header(&mut self, buffer: Id, pair: u32, word: u32) -> Id {
        let pointer = self.header_word(buffer, pair, word);
        self.op(S::Load, Type::U32, &[pointer])
    }

    /// Whether `active` holds and each word of `key` is within its bounds.
    fn is_picked(&mut self, buffer: Id, active: Id, key: &[Id]) -> Id {
        let mut picked = active;
        for (pair, &word) in (buffer::BOUNDS..).zip(key) {
            for (side, test) in [(0, S::UGreaterThanEqual), (1, S::ULessThanEqual)] {
                let bound = self.load_header(buffer, pair, side);
                let holds = self.op(test, Type::BOOL, &[word, bound]);
                picked = self.op(S::LogicalAnd, Type::BOOL, &[picked, holds]);
            }
        }
        picked
    }

    /// If `picked` holds, claims `count` streams and gives the first.
    fn claim_streams(&mut self, buffer: Id, picked: Id, count: u32) -> Id {
        self.when(picked, Type::U32, |module| {
            let [device, relaxed, count] = [Scope::Device as u32, 0, count].map(|value| module.const_u32(value));
            let claimed = module.header_word(buffer, buffer::STREAMS, 0);
            module.op(S::AtomicIAdd, Type::U32, &[claimed, device, relaxed, count])
        })
    }

    /// Points `cursor` at `stream` if `picked` holds and there is room, and else at nothing.
    fn open_stream(&mut self, [buffer, cursor]: [Id; 2], picked: Id, stream: Id) {
        let room = self.load_header(buffer, buffer::STREAMS, 1);
        let fits = self.op(S::ULessThan, Type::BOOL, &[stream, room]);
        let opens = self.op(S::LogicalAnd, Type::BOOL, &[picked, fits]);
        let range = self.when(opens, PAIR, |module| {
            let stride = module.load_header(buffer, buffer::STRIDE, 0);
            let skipped = module.op(S::IMul, Type::U32, &[stream, stride]);
            let start = module.op_imm(S::IAdd, Type::U32, skipped, buffer::HEADER);
            let end = module.op(S::IAdd, Type::U32, &[start, stride]);
            module.op(S::CompositeConstruct, PAIR, &[start, end])
        });
        self.effect(S::Store, &[cursor, range]);
    }

    /// Appends a pair to the stream at `cursor`, if `active` holds and there is room.
    fn record(&mut self, [buffer, cursor]: [Id; 2], active: Id, [first, second]: [Id; 2]) {
        let arguments = [(Type::BOOL, active), (Type::U32, first), (Type::U32, second)];
        self.call(("record", cursor), Type::VOID, arguments, |module, [active, first, second]| {
            let range = module.op(S::Load, PAIR, &[cursor]);
            let [next, end] = [0, 1].map(|index| module.op(S::CompositeExtract, Type::U32, &[range, index]));
            let fits = module.op(S::ULessThan, Type::BOOL, &[next, end]);
            let writes = module.op(S::LogicalAnd, Type::BOOL, &[active, fits]);
            let [zero, one] = [0, 1].map(|value| module.const_u32(value));
            let taken = module.op(S::Select, Type::U32, &[writes, one, zero]);
            let after = module.op(S::IAdd, Type::U32, &[next, taken]);
            let rest = module.op(S::CompositeConstruct, PAIR, &[after, end]);
            module.effect(S::Store, &[cursor, rest]);
            module.when(writes, Type::VOID, |module| {
                let pointer = module.pointer(StorageClass::StorageBuffer, PAIR);
                let place = module.op(S::AccessChain, pointer, &[buffer, zero, next]);
                let pair = module.op(S::CompositeConstruct, PAIR, &[first, second]);
                module.effect(S::Store, &[place, pair]);
                0
            })
        });
    }
}

impl Writer<'_> {
    /// Whether any invocation of the subgroup is `picked`, and this one's among the streams that the first claims.
    fn claim_for_subgroup(&mut self, buffer: Id, picked: Id) -> (Id, Id) {
        for capability in
            [Capability::GroupNonUniformVote, Capability::GroupNonUniformBallot, Capability::GroupNonUniformShuffle]
        {
            self.capability(capability);
        }
        let (scope, own) =
            (self.const_u32(Scope::Subgroup as u32), self.load_builtin(BuiltIn::SubgroupLocalInvocationId, Type::U32));
        let any = self.op(S::GroupNonUniformAny, Type::BOOL, &[scope, picked]);
        let ballot = self.op(S::GroupNonUniformBallot, Type::U32.vector(4), &[scope, picked]);
        let leader = self.op(S::GroupNonUniformBallotFindLSB, Type::U32, &[scope, ballot]);
        let leader = self.op(S::Select, Type::U32, &[any, leader, own]);
        let is_leader = self.op(S::IEqual, Type::BOOL, &[leader, own]);
        let claims = self.op(S::LogicalAnd, Type::BOOL, &[any, is_leader]);
        let claimed = self.module.claim_streams(buffer, claims, self.host.subgroup_size);
        let first = self.op(S::GroupNonUniformShuffle, Type::U32, &[scope, claimed, leader]);
        (any, self.op(S::IAdd, Type::U32, &[first, own]))
    }

    /// Writes a probe: as debug information if the program has a source, and else as a record.
    #[cold]
    pub fn probe(&mut self, at: Value) {
        let (func, program) = (self.func, self.program);
        if let Some(source) = &program.source {
            return self.describe(source, at);
        }
        let (inst, args) = (&func[at], func.args(at));
        if self.debugger.buffer == 0 {
            let binding = buffer::BINDING + u32::from(matches!(self.state.stage, Stage::Pixel(_)));
            self.debugger.buffer = self.module.probe_buffer(binding);
        }
        while self.debugger.cursors.len() <= inst.aux.into() {
            self.debugger.cursors.push(self.module.variable(StorageClass::Private, PAIR));
        }
        let variables = [self.debugger.buffer, self.debugger.cursors[usize::from(inst.aux)]];
        let (active, mut words) =
            (self.bool(args[1]), args[2..].iter().map(|&word| self.uint(word)).collect::<Vec<_>>());
        match Probe::of(inst.imm()) {
            Probe::Launch { whole_subgroup } => {
                let picked = self.module.is_picked(variables[0], active, &words);
                let (picked, stream) = match whole_subgroup {
                    true => self.claim_for_subgroup(variables[0], picked),
                    false => (picked, self.module.claim_streams(variables[0], picked, 1)),
                };
                self.module.open_stream(variables, picked, stream);
            }
            _ => words.insert(0, self.module.const_u32(func.notes[at.index()].origin << Probe::BITS | inst.imm())),
        }
        words.as_chunks().0.iter().for_each(|&pair| self.module.record(variables, active, pair));
    }
}

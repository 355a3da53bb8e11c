//! The cube instructions, where they do not fold into a sample's direction.

use spirv::{GlslStd450Op as Glsl, Op as S};
use wavelift_ir::Op;

use crate::module::{Id, Module, Type};

impl Module {
    /// `CubeId`, `CubeSc`, `CubeTc` or `CubeMa`. One function gives all four.
    pub fn cube(&mut self, op: Op, direction: [Id; 3]) -> Id {
        let vector = Type::F32.vector(4);
        let all = self.call(("cube", 32), vector, direction.map(|id| (Type::F32, id)), |module, [x, y, z]| {
            let [minus_x, minus_y, minus_z] = [x, y, z].map(|id| module.op(S::FNegate, Type::F32, &[id]));
            let faces = [
                (x, [minus_z, minus_y], [z, minus_y]),
                (y, [x, z], [x, minus_z]),
                (z, [x, minus_y], [minus_x, minus_y]),
            ];
            let mut face = 0.0;
            let [along_x, along_y, along_z] = faces.map(|(major, positive, negative)| {
                let twice = module.arithmetic(S::FAdd, Type::F32, major, major);
                let [positive, negative] = [positive, negative].map(|[s, t]| {
                    let id = module.const_float(Type::F32, face);
                    face += 1.0;
                    module.op(S::CompositeConstruct, vector, &[id, s, t, twice])
                });
                let zero = module.const_float(Type::F32, 0.0);
                let is_negative = module.op(S::FOrdLessThan, Type::BOOL, &[major, zero]);
                module.op(S::Select, vector, &[is_negative, negative, positive])
            });
            let [x, y, z] = [x, y, z].map(|id| module.glsl(Glsl::FAbs, Type::F32, &[id]));
            let [z_over_x, z_over_y, y_over_x] =
                [[z, x], [z, y], [y, x]].map(|pair| module.op(S::FOrdGreaterThanEqual, Type::BOOL, &pair));
            let z_wins = module.op(S::LogicalAnd, Type::BOOL, &[z_over_x, z_over_y]);
            let other = module.op(S::Select, vector, &[y_over_x, along_y, along_x]);
            module.op(S::Select, vector, &[z_wins, along_z, other])
        });
        self.op(S::CompositeExtract, Type::F32, &[all, op as u32 - Op::CubeId as u32])
    }
}

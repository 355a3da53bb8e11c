//! Sets of lanes as reduced, ordered binary decision diagrams (Bryant, 1986) over opaque conditions, the *atoms*.
//!
//! Equal sets are the same [`Set`], so EXEC arithmetic cancels however a compiler spells it. The newest atom is at the
//! top, which makes narrowing by a fresh comparison one step. Each operation has a limited amount of fuel and gives
//! `None` when that runs out, so time and recursion stay bounded whatever the guest does.

use wavelift_ir::Numbering;

/// The lanes in which a formula over atoms holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Set(pub(crate) u32);

impl Set {
    /// No lane.
    pub const NONE: Self = Self(0);
    /// Every lane.
    pub const ALL: Self = Self(1);

    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

/// An opaque condition. Later ones have higher numbers, from 1.
pub type Atom = u32;

/// A binary operation on sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// The intersection.
    And,
    /// The union.
    Or,
    /// The symmetric difference.
    Xor,
    /// The first without the second.
    AndNot,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Node {
    atom: Atom,
    off: Set,
    on: Set,
}

/// The steps that one operation may take, which also bounds its recursion.
const FUEL: u32 = 192;
/// Each operation that runs out leaves the later ones a step less, down to this: such a shader is past proving.
const LEAST_FUEL: u32 = 32;
const MEMO: usize = 256;

/// The store of all sets of one shader.
#[derive(Debug, Default)]
pub struct Sets {
    nodes: Vec<Node>,
    unique: Numbering,
    /// Recent operations: the key and the result.
    memo: Vec<(u64, Set)>,
    atoms: Atom,
    /// The steps that an operation starts with, and that the present one has left.
    ration: u32,
    fuel: u32,
}

#[inline]
fn spread(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize
}

impl Sets {
    /// Forgets all sets, keeping the memory.
    pub fn reset(&mut self) {
        let Self { nodes, unique, memo, atoms, ration, fuel: _ } = self;
        nodes.clear();
        nodes.resize(2, Node::default());
        unique.reset(64);
        memo.clear();
        (*atoms, *ration) = (0, FUEL);
    }

    /// The number that the next atom will have.
    pub fn next_atom(&self) -> Atom {
        self.atoms + 1
    }

    /// The lanes of `within` in which a new atom holds.
    pub(crate) fn fresh(&mut self, within: Set) -> Set {
        self.atoms += 1;
        self.node(self.atoms, Set::NONE, within)
    }

    /// The newest atom that `set` depends on, or 0.
    #[inline]
    pub fn top(&self, set: Set) -> Atom {
        self.nodes[set.index()].atom
    }

    #[inline]
    fn node(&mut self, atom: Atom, off: Set, on: Set) -> Set {
        if off == on {
            return on;
        }
        let node = Node { atom, off, on };
        let known = self.unique.entry(&self.nodes, node, off.0.max(on.0));
        if *known == 0 {
            *known = self.nodes.len() as u32;
            self.nodes.push(node);
        }
        Set(*known)
    }

    #[inline]
    fn trivial(op: Logic, a: Set, b: Set) -> Option<Set> {
        match op {
            Logic::And if a == b || b == Set::ALL || a == Set::NONE => Some(a),
            Logic::And if a == Set::ALL || b == Set::NONE => Some(b),
            Logic::Or if a == b || b == Set::NONE || a == Set::ALL => Some(a),
            Logic::Or | Logic::Xor if a == Set::NONE => Some(b),
            Logic::Or if b == Set::ALL => Some(b),
            Logic::Xor | Logic::AndNot if a == b => Some(Set::NONE),
            Logic::Xor | Logic::AndNot if b == Set::NONE => Some(a),
            Logic::AndNot if a == Set::NONE || b == Set::ALL => Some(Set::NONE),
            _ => None,
        }
    }

    #[inline]
    fn spend(&mut self) -> Option<()> {
        if self.fuel == 0 {
            self.ration = self.ration.saturating_sub(1).max(LEAST_FUEL);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        Some(())
    }

    #[inline]
    fn step(&mut self, op: Logic, a: Set, b: Set) -> Option<Set> {
        Self::trivial(op, a, b).or_else(|| self.split(op, a, b))
    }

    fn split(&mut self, op: Logic, a: Set, b: Set) -> Option<Set> {
        if self.memo.is_empty() {
            self.memo.resize(MEMO, (0, Set::NONE));
        }
        let key = (op as u64) << 62 | u64::from(a.0) << 31 | u64::from(b.0);
        let slot = spread(key ^ key >> 29) % MEMO;
        if self.memo[slot].0 == key {
            return Some(self.memo[slot].1);
        }
        self.spend()?;
        let (x, y) = (self.nodes[a.index()], self.nodes[b.index()]);
        let atom = x.atom.max(y.atom);
        let halves = |node: Node, set| if node.atom == atom { (node.off, node.on) } else { (set, set) };
        let ((a_off, a_on), (b_off, b_on)) = (halves(x, a), halves(y, b));
        let (off, on) = (self.step(op, a_off, b_off)?, self.step(op, a_on, b_on)?);
        let set = self.node(atom, off, on);
        self.memo[slot] = (key, set);
        Some(set)
    }

    /// `a op b`.
    #[inline]
    pub fn apply(&mut self, op: Logic, a: Set, b: Set) -> Option<Set> {
        self.fuel = self.ration;
        self.step(op, a, b)
    }

    /// At least the union.
    #[inline]
    pub fn union(&mut self, a: Set, b: Set) -> Set {
        self.apply(Logic::Or, a, b).unwrap_or(Set::ALL)
    }

    /// At least the intersection, and within `b`.
    #[inline]
    pub fn narrow(&mut self, a: Set, b: Set) -> Set {
        self.apply(Logic::And, a, b).unwrap_or(b)
    }

    /// At least `a` without `b`, and within `a`.
    #[inline]
    pub fn without(&mut self, a: Set, b: Set) -> Set {
        self.apply(Logic::AndNot, a, b).unwrap_or(a)
    }

    /// Whether `a` is known to lie within `b`.
    #[inline]
    pub fn within(&mut self, a: Set, b: Set) -> bool {
        self.apply(Logic::AndNot, a, b) == Some(Set::NONE)
    }

    /// Whether `a` and `b` are known to share no lane.
    #[inline]
    pub fn disjoint(&mut self, a: Set, b: Set) -> bool {
        self.apply(Logic::And, a, b) == Some(Set::NONE)
    }

    /// Whether `a` and `b` are known to be equal in the lanes `among`.
    pub fn agree(&mut self, a: Set, b: Set, among: Set) -> bool {
        self.apply(Logic::Xor, a, b).is_some_and(|differ| self.disjoint(differ, among))
    }

    /// `on` in the lanes of `cond`, and `off` in the others.
    pub fn choose(&mut self, cond: Set, on: Set, off: Set) -> Option<Set> {
        let (on, off) = (self.apply(Logic::And, cond, on)?, self.apply(Logic::AndNot, off, cond)?);
        self.apply(Logic::Or, on, off)
    }

    /// Rebuilds `set` with the atoms from `lowest` up replaced as `rule` says: by a constant, or by either (`Or`).
    fn rewrite(&mut self, set: Set, lowest: Atom, rule: &impl Fn(Atom) -> Rule) -> Option<Set> {
        let node = self.nodes[set.index()];
        if node.atom < lowest {
            return Some(set);
        }
        self.spend()?;
        match rule(node.atom) {
            Rule::Fix(value) => self.rewrite(if value { node.on } else { node.off }, lowest, rule),
            kept => {
                let (off, on) = (self.rewrite(node.off, lowest, rule)?, self.rewrite(node.on, lowest, rule)?);
                if kept == Rule::Keep { Some(self.node(node.atom, off, on)) } else { self.step(Logic::Or, off, on) }
            }
        }
    }

    /// At least the lanes that `set` has for some values of the atoms that are `free`, none of which is below `lowest`.
    pub fn exists(&mut self, set: Set, lowest: Atom, free: impl Fn(Atom) -> bool) -> Set {
        self.fuel = self.ration;
        let rule = |atom| if free(atom) { Rule::Either } else { Rule::Keep };
        self.rewrite(set, lowest.max(1), &rule).unwrap_or(Set::ALL)
    }

    /// `set` with `atom` replaced by `by`.
    pub fn substitute(&mut self, set: Set, atom: Atom, by: Set) -> Option<Set> {
        let mut fixed = |value| {
            self.fuel = self.ration;
            self.rewrite(set, atom, &|other| if other == atom { Rule::Fix(value) } else { Rule::Keep })
        };
        let on = fixed(true)?;
        let off = if by == Set::ALL { on } else { fixed(false)? };
        if on == off { Some(on) } else { self.choose(by, on, off) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Keep,
    Either,
    Fix(bool),
}

//! Sets of lanes as reduced, ordered binary decision diagrams (Bryant, 1986) over opaque conditions, the *atoms*.
//!
//! Equal sets are the same [`Set`], so EXEC arithmetic cancels however a compiler spells it. The newest atom is at the
//! top, which makes narrowing by a fresh comparison one step. Each operation has a fixed amount of fuel and gives
//! `None` when that runs out, so time and recursion stay bounded whatever the guest does.

/// The lanes in which a formula over atoms holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Node {
    atom: Atom,
    off: Set,
    on: Set,
}

/// The steps that one operation may take, which also bounds its recursion.
const FUEL: u32 = 192;
const MEMO: usize = 256;

/// The store of all sets of one shader.
#[derive(Debug, Default)]
pub struct Sets {
    nodes: Vec<Node>,
    /// Nodes by their contents, with linear probing. 0 is an empty slot.
    unique: Vec<u32>,
    /// Recent operations: the key and the result.
    memo: Vec<(u64, Set)>,
    atoms: Atom,
    fuel: u32,
}

#[inline]
fn spread(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize
}

#[inline]
fn hash(node: Node) -> usize {
    spread(u64::from(node.atom) ^ u64::from(node.off.0) << 11 ^ u64::from(node.on.0) << 23)
}

impl Sets {
    /// Forgets all sets, keeping the memory.
    pub fn reset(&mut self) {
        let Self { nodes, unique, memo, atoms, fuel: _ } = self;
        nodes.clear();
        nodes.resize(2, Node::default());
        unique.clear();
        unique.resize(128, 0);
        memo.clear();
        *atoms = 0;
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
        let (node, wrap) = (Node { atom, off, on }, self.unique.len() - 1);
        let mut slot = hash(node) & wrap;
        while self.unique[slot] != 0 {
            if self.nodes[self.unique[slot] as usize] == node {
                return Set(self.unique[slot]);
            }
            slot = (slot + 1) & wrap;
        }
        let set = Set(self.nodes.len() as u32);
        self.unique[slot] = set.0;
        self.nodes.push(node);
        if self.nodes.len() * 2 > wrap {
            self.grow();
        }
        set
    }

    #[cold]
    fn grow(&mut self) {
        let wrap = self.unique.len() * 4 - 1;
        self.unique.clear();
        self.unique.resize(wrap + 1, 0);
        for (index, &node) in self.nodes.iter().enumerate().skip(2) {
            let mut slot = hash(node) & wrap;
            while self.unique[slot] != 0 {
                slot = (slot + 1) & wrap;
            }
            self.unique[slot] = index as u32;
        }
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
        self.fuel = self.fuel.checked_sub(1)?;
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
        self.fuel = FUEL;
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
        self.fuel = self.fuel.checked_sub(1)?;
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
        self.fuel = FUEL;
        let rule = |atom| if free(atom) { Rule::Either } else { Rule::Keep };
        self.rewrite(set, lowest.max(1), &rule).unwrap_or(Set::ALL)
    }

    /// `set` with `atom` replaced by `by`.
    pub fn substitute(&mut self, set: Set, atom: Atom, by: Set) -> Option<Set> {
        let mut fixed = |value| {
            self.fuel = FUEL;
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

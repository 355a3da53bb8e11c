//! Runs the waves of one workgroup, which meet at barriers.

use wavelift_ir::{Op, Value};

use super::machine::{Machine, Pause, Stage};
use super::wave::Wave;
use super::{Error, STATE_LIMIT, within};

impl<'a> Machine<'a> {
    /// Runs `count` waves as one workgroup, with fresh LDS, until all have ended.
    pub fn run_group(&mut self, count: usize, stage: &mut dyn Stage) -> Result<(), Error> {
        self.lds.fill(0);
        self.steps = 0;
        let mut paused = Vec::new();
        for index in 0..count {
            let bytes = 8 * self.program.cells as u64 * (paused.len() as u64 + 1);
            within("the size in bytes of a workgroup's values", bytes, STATE_LIMIT)?;
            let mut wave = self.spare.pop().unwrap_or_else(|| Wave::new(self.program));
            wave.restart(index);
            self.give_turn(wave, stage, &mut paused)?;
        }
        while !paused.is_empty() {
            if paused.iter().all(|(_, pause)| *pause != Pause::Yielded) {
                self.release(&mut paused);
            }
            for (wave, pause) in std::mem::take(&mut paused) {
                match pause {
                    Pause::Yielded => self.give_turn(wave, stage, &mut paused)?,
                    _ => paused.push((wave, pause)),
                }
            }
        }
        Ok(())
    }

    fn give_turn(
        &mut self,
        mut wave: Wave<'a>,
        stage: &mut dyn Stage,
        paused: &mut Vec<(Wave<'a>, Pause)>,
    ) -> Result<(), Error> {
        match self.resume(&mut wave, stage)? {
            Pause::Ended => self.spare.push(wave),
            pause => paused.push((wave, pause)),
        }
        Ok(())
    }

    /// Lets the waves pass their barriers, now that all have come to one.
    fn release(&self, waiting: &mut [(Wave<'a>, Pause)]) {
        let func = &self.program.func;
        let rendezvous = |pause| match pause {
            Pause::Waiting(value) => func.matches(value, Op::Rendezvous).map(|[_, vote, _]| (value, vote)),
            _ => None::<(Value, Value)>,
        };
        let any = waiting.iter().any(|(wave, pause)| rendezvous(*pause).is_some_and(|(_, vote)| wave.mask(vote) != 0));
        for (wave, pause) in waiting {
            if let Some((value, _)) = rendezvous(std::mem::replace(pause, Pause::Yielded)) {
                wave.fill(value, |_, _| any.into());
            }
        }
    }
}

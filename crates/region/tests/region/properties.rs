//! Random operations, checked by the machine.

use fastrand::Rng;
use regionscope_segment::SystemProvider;

use crate::machine::{self, Watch};
use crate::spy::Spy;
use crate::support::for_seeds;

fn program(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

#[test]
fn random_operations_match_the_model_and_bumpalo_however_they_are_watched() {
    let mut refusals = 0;
    for_seeds(60, |rng| refusals += machine::check(&program(rng, 2000)).refusals.len());
    assert!(refusals > 100, "the programs hardly reach a limit");
}

#[test]
fn a_provider_that_fails_its_nth_request_loses_no_segment_and_no_destructor() {
    let mut refusals = 0;
    for_seeds(4, |rng| {
        let (program, willing) = (program(rng, 800), Spy::new(SystemProvider::new(), 0..0));
        machine::run(&program, Watch::Never, &willing);
        for nth in 0..willing.requests() {
            // A region answers one refusal by asking for less, so refuse several as well.
            for refused in [nth..nth + 1, nth..nth + 10, nth..usize::MAX] {
                let spy = Spy::new(SystemProvider::new(), refused);
                let (trace, _) = machine::run(&program, Watch::EveryStep, &spy);
                assert!(spy.has_refused());
                refusals += trace.refusals.iter().filter(|error| error.allowed().is_none()).count();
            }
        }
    });
    assert!(refusals > 100, "the programs hardly see a refusal");
}

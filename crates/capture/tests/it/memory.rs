use wavelift_capture::{Memory, Region, Targets};
use wavelift_isa::GuestMemory;

fn memory() -> Memory {
    let regions = [("far", 0x200, vec![9; 4]), ("a", 0x100, vec![1, 0, 0, 0, 2, 0]), ("b", 0x106, vec![0, 3, 4])];
    Memory::new(regions.map(|(name, address, bytes)| Region::new(name, address, bytes)).into()).unwrap()
}

#[test]
fn words_cross_adjacent_regions_and_stop_at_a_gap() {
    let mut words = [7; 5];
    assert_eq!(memory().read(0xffff_0000_0000_0100, &mut words), 3);
    assert_eq!(words[..3], [1, 0x0300_0002, 4]);
    assert_eq!(memory().read(0xfc, &mut words), 0);
}

#[test]
fn stores_mark_only_the_regions_that_they_reach() {
    let mut memory = memory();
    assert_eq!(memory.write_bytes(0x108, &[5, 6]), 1);
    let mut bytes = [0xff; 3];
    assert_eq!((memory.read_bytes(0x107, &mut bytes), bytes), (2, [3, 5, 0]));
    assert_eq!(memory.result_files(&Targets::default()), [("b.bin".to_owned(), vec![0, 3, 5].into())]);
}

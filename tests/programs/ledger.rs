mod ledger {
    #[inline(never)]
    pub fn post(place: *mut u32) {
        unsafe { place.write_volatile(1) } // @post
    }
}

fn main() {
    ledger::post((std::env::args().count() * 8) as *mut u32);
    println!("posted");
}

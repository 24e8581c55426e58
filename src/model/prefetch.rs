//! Asks the processor for memory before it is needed.

/// Starts to bring `value` into the processor's cache, and does not wait for it.
///
/// A read from main memory takes as long as a thousand instructions. A loop that prefetches many
/// scattered values pays that once, and not once for each.
#[inline]
pub fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    branches::prefetch_read_data::<_, 0>(start);
    if size_of::<T>() > align_of::<T>() {
        // The value may reach into the next line of the cache.
        branches::prefetch_read_data::<_, 0>(start.wrapping_add(size_of::<T>() - 1));
    }
}

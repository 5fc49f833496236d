"""The Triton kernel that judges counted inputs, with fields that `device` fills in."""

# Nearly all spans pass the screen, and cost one true value for each input. A span with any doubt
# is read again by the full rule.
KERNEL = """
@triton.jit
def operands(counter):
    return {operands},


@triton.jit
def spread(value, x):
    return tl.broadcast(value.to(tl.float64), x)[0]


@triton.jit
def true_value({names}):
    return spread({reference}, x)


@triton.jit
def outside({names}):
    return {outside}


@triton.jit
def decode(bits, salt):
    bits ^= salt.to(bits.dtype)
    return bits.to(tl.{result.long_name}, bitcast=True).to(tl.float64), (bits & 1) == 1


@triton.jit
def note(worst, misrounded, error):
    return tl.maximum(worst, error.to(tl.float32)), misrounded + (error > 0.5)


@triton.jit
def publish(worst_ptr, misrounded_ptr, worst, misrounded):
    tl.atomic_max(worst_ptr, tl.max(worst).to(tl.int32, bitcast=True), sem="relaxed")
    tl.atomic_add(misrounded_ptr, tl.sum(misrounded), sem="relaxed")


@triton.jit
def record(count_ptr, first_ptr, severity_ptr, outcomes, severity, counter):
    top = tl.max(outcomes)
    while top > 0:
        these = outcomes == top
        first = tl.min(tl.where(these, counter, -1).to(tl.uint32, bitcast=True))
        worst = tl.max(tl.where(these, severity, 0.0)).to(tl.int32, bitcast=True)
        tl.atomic_add(count_ptr + top, tl.sum(these.to(tl.int32)), sem="relaxed")
        tl.atomic_min(first_ptr + top, first, sem="relaxed")
        tl.atomic_max(severity_ptr + top, worst, sem="relaxed")
        outcomes = tl.where(these, 0, outcomes)
        top = tl.max(outcomes)


@triton.jit
def judge_span(results, tables, first, limits, WIDTH: tl.constexpr, FULL: tl.constexpr):
    got_ptr, base_ptr, salt = results
    count_ptr, first_ptr, severity_ptr, worst_ptr, misrounded_ptr, changed_ptr = tables
    worst = tl.zeros([WIDTH], tl.float32)
    base_worst = worst
    misrounded = tl.zeros([WIDTH], tl.int32)
    base_misrounded = misrounded
    changed = misrounded
    settled = misrounded == 0
    size = tl.abs(operands(first)[0])
    tiny = (size < {tiny}) & {has_tiny}
    huge = (size >= {huge}) & (size < limits.infinity) & {has_huge}
    for start in range(0, {span}, WIDTH):
        offsets = start + tl.arange(0, WIDTH)
        got_bits = tl.load(got_ptr + offsets)
        base_bits = tl.load(base_ptr + offsets) if {has_base} else got_bits
        {names}, = operands(first + offsets)
        if tiny:
            exact = spread({for_tiny}, x)
        elif huge:
            exact = spread({for_huge}, x)
        else:
            exact = true_value({names})
        free = outside({names})
        got, odd = decode(got_bits, salt)
        if {has_base}:
            base, base_odd = decode(base_bits, salt)
            changed += differs(got, base)
        if FULL:
            flushed = exact
            if tl.max(({subnormal}).to(tl.int32)) > 0:
                flushed = true_value({flushed})
            kind, error = breach(got, odd, exact, flushed, x, limits)
            base_kind, base_error = kind * 0, error
            if {has_base}:
                base_kind, base_error = breach(base, base_odd, exact, flushed, x, limits)
            outcomes = tl.where(free, 0, outcome(kind, error, base_kind, base_error))
            error = measured(error, kind, limits)
            base_error = measured(base_error, base_kind, limits)
            severity = tl.where(kind != KEPT, error, base_error).to(tl.float32)
            record(count_ptr, first_ptr, severity_ptr, outcomes, severity, first + offsets)
        else:
            good, error = screen(got, exact, x, limits)
            settled &= good | free
            if {has_base}:
                good, base_error = screen(base, exact, x, limits)
                settled &= good | free
        worst, misrounded = note(worst, misrounded, tl.where(free, 0, error))
        if {has_base}:
            base_error = tl.where(free, 0, base_error)
            base_worst, base_misrounded = note(base_worst, base_misrounded, base_error)
    done = tl.min(settled.to(tl.int32)) == 1
    if done:
        publish(worst_ptr, misrounded_ptr, worst, misrounded)
        if {has_base}:
            publish(worst_ptr + 1, misrounded_ptr + 1, base_worst, base_misrounded)
            tl.atomic_add(changed_ptr, tl.sum(changed), sem="relaxed")
    return done


@triton.jit
def judge_kernel(
    got_ptr, base_ptr, count_ptr, first_ptr, severity_ptr, worst_ptr, misrounded_ptr,
    changed_ptr, judged_ptr, first, salt,
):
    start = tl.program_id(0) * {span}
    results = got_ptr + start, base_ptr + start, salt
    first += start
    band = (first >> {band_shift}) & {band_mask}
    row = band * OUTCOMES
    tables = (
        count_ptr + row, first_ptr + row, severity_ptr + row,
        worst_ptr + band * 2, misrounded_ptr + band * 2, changed_ptr + band,
    )
    if not judge_span(results, tables, first, Limits({limits}), {quick_width}, False):
        judge_span(results, tables, first, Limits({limits}), {threads}, True)
    tl.atomic_add(judged_ptr + band, {span}, sem="relaxed")
"""

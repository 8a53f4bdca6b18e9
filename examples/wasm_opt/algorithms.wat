;; Well-known algorithms, written as a naive compiler would: a local for every temporary, constants
;; left unfolded, and tracing that is switched off. Each export maps a size to a checksum.
(module
  (memory (export "memory") 2)
  (global $seed (mut i64) (i64.const 88172645463325252))
  (global $traced (mut i32) (i32.const 0))

  (func $trace (param $value i32)
    (global.set $traced (i32.add (global.get $traced) (local.get $value))))

  (func $xorshift (result i32)
    (local $a i64) (local $b i64) (local $c i64) (local $d i64)
    (local.set $a (global.get $seed))
    (local.set $b (i64.xor (local.get $a) (i64.shl (local.get $a) (i64.const 13))))
    (local.set $c (i64.xor (local.get $b) (i64.shr_u (local.get $b) (i64.const 7))))
    (local.set $d (i64.xor (local.get $c) (i64.shl (local.get $c) (i64.const 17))))
    (global.set $seed (local.get $d))
    (i32.wrap_i64 (i64.shr_u (local.get $d) (i64.sub (i64.const 64) (i64.const 31)))))

  (func $fill_with_random_words (param $count i32)
    (local $i i32) (local $address i32)
    (block $done (loop $next
      (br_if $done (i32.ge_u (local.get $i) (local.get $count)))
      (local.set $address (i32.add (i32.mul (local.get $i) (i32.const 4)) (i32.const 0)))
      (i32.store (local.get $address) (call $xorshift))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br $next))))

  ;; The CRC-32 of `length` bytes from address 0.
  (func $crc32 (export "crc32") (param $length i32) (result i32)
    (local $crc i32) (local $i i32) (local $bit i32) (local $byte i32) (local $mask i32)
    (local $polynomial i32)
    (local.set $crc (i32.xor (i32.const 0) (i32.const -1)))
    (block $done (loop $bytes
      (br_if $done (i32.ge_u (local.get $i) (local.get $length)))
      (local.set $byte (i32.load8_u (local.get $i)))
      (local.set $crc (i32.xor (local.get $crc) (local.get $byte)))
      (local.set $bit (i32.const 8))
      (loop $bits
        (local.set $polynomial (i32.or (i32.shl (i32.const 0xedb8) (i32.const 16)) (i32.const 0x8320)))
        (local.set $mask (i32.sub (i32.const 0) (i32.and (local.get $crc) (i32.const 1))))
        (local.set $crc (i32.xor (i32.shr_u (local.get $crc) (i32.const 1))
                                 (i32.and (local.get $polynomial) (local.get $mask))))
        (br_if $bits (local.tee $bit (i32.sub (local.get $bit) (i32.const 1)))))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br $bytes)))
    (i32.xor (local.get $crc) (i32.const -1)))

  (func $divide (param $a i32) (param $b i32) (result i32 i32)
    (i32.div_u (local.get $a) (local.get $b))
    (i32.rem_u (local.get $a) (local.get $b)))

  (func $gcd (param $a i32) (param $b i32) (result i32)
    (local $quotient i32) (local $remainder i32)
    (loop $next
      (if (i32.eqz (local.get $b)) (then (return (local.get $a))))
      (call $divide (local.get $a) (local.get $b))
      (local.set $remainder)
      (local.set $quotient)
      (local.set $a (local.get $b))
      (local.set $b (local.get $remainder))
      (br $next))
    (call $trace (local.get $quotient))
    (local.get $a))

  ;; Euler's function: how many of 1..=n share no factor with n.
  (func $totient (export "totient") (param $n i32) (result i32)
    (local $k i32) (local $count i32) (local $divisor i32)
    (block $done (loop $next
      (br_if $done (i32.ge_u (local.get $k) (local.get $n)))
      (local.set $k (i32.add (local.get $k) (i32.const 1)))
      (local.set $divisor (call $gcd (local.get $n) (local.get $k)))
      (local.set $count (i32.add (local.get $count) (i32.eq (local.get $divisor) (i32.const 1))))
      (br $next)))
    (local.get $count))

  (func $fibonacci (export "fibonacci") (param $n i32) (result i32)
    (local $a i64) (local $b i64) (local $sum i64) (local $tracing i32)
    (if (local.get $tracing) (then (call $trace (local.get $n))))
    (local.set $b (i64.extend_i32_u (i32.const 1)))
    (block $done (loop $next
      (br_if $done (i32.eqz (local.get $n)))
      (local.set $sum (i64.add (local.get $a) (local.get $b)))
      (local.set $a (local.get $b))
      (local.set $b (local.get $sum))
      (local.set $n (i32.sub (local.get $n) (i32.const 1)))
      (br $next)))
    (i32.wrap_i64 (local.get $a)))

  ;; The sieve of Eratosthenes: how many primes are below n.
  (func $primes (export "primes") (param $n i32) (result i32)
    (local $p i32) (local $multiple i32) (local $count i32) (local $composite i32) (local $last i32)
    (memory.fill (i32.const 0) (i32.const 0) (local.get $n))
    (local.set $p (i32.const 2))
    (block $done (loop $candidates
      (br_if $done (i32.ge_u (local.get $p) (local.get $n)))
      (local.set $composite (i32.load8_u (local.get $p)))
      (if (i32.eqz (local.get $composite)) (then
        (local.set $last (i32.mul (local.get $p) (i32.const 1)))
        (local.set $count (i32.add (local.get $count) (i32.const 1)))
        (local.set $multiple (i32.shl (local.get $p) (i32.const 1)))
        (block $crossed (loop $cross
          (br_if $crossed (i32.ge_u (local.get $multiple) (local.get $n)))
          (i32.store8 (local.get $multiple) (i32.const 1))
          (local.set $multiple (i32.add (local.get $multiple) (local.get $p)))
          (br $cross)))))
      (local.set $p (i32.add (local.get $p) (i32.const 1)))
      (br $candidates)))
    (local.get $count))

  (func $swap (param $a i32) (param $b i32)
    (local $first i32) (local $second i32)
    (local.set $first (i32.load (local.get $a)))
    (local.set $second (i32.load (local.get $b)))
    (i32.store (local.get $a) (local.get $second))
    (i32.store (local.get $b) (local.get $first)))

  ;; Sorts the words at addresses start..end.
  (func $quicksort (param $start i32) (param $end i32)
    (local $last i32) (local $pivot i32) (local $split i32) (local $at i32) (local $length i32)
    (local.set $length (i32.sub (local.get $end) (local.get $start)))
    (if (i32.lt_u (local.get $length) (i32.mul (i32.const 2) (i32.const 4))) (then (return)))
    (if (i32.gt_s (i32.const 0) (i32.const 1)) (then (call $trace (local.get $length))))
    (local.set $last (i32.sub (local.get $end) (i32.const 4)))
    (local.set $pivot (i32.load (local.get $last)))
    (local.set $split (local.get $start))
    (local.set $at (local.get $start))
    (loop $partition
      (if (i32.lt_u (i32.load (local.get $at)) (local.get $pivot)) (then
        (call $swap (local.get $at) (local.get $split))
        (local.set $split (i32.add (local.get $split) (i32.const 4)))))
      (local.set $at (i32.add (local.get $at) (i32.const 4)))
      (br_if $partition (i32.lt_u (local.get $at) (local.get $last))))
    (call $swap (local.get $split) (local.get $last))
    (call $quicksort (local.get $start) (local.get $split))
    (call $quicksort (i32.add (local.get $split) (i32.const 4)) (local.get $end)))

  (func $sort (export "sort") (param $n i32) (result i32)
    (local $bytes i32)
    (call $fill_with_random_words (local.get $n))
    (local.set $bytes (i32.mul (local.get $n) (i32.div_u (i32.const 32) (i32.const 8))))
    (call $quicksort (i32.const 0) (local.get $bytes))
    (call $crc32 (local.get $bytes)))

  ;; How many steps the Collatz sequence takes from n to 1.
  (func $collatz (export "collatz") (param $n i32) (result i32)
    (local $x i64) (local $steps i32) (local $parity i32) (local $half i64) (local $triple i64)
    (local.set $x (i64.extend_i32_u (local.get $n)))
    (block $done (loop $next
      (br_if $done (i64.le_u (local.get $x) (i64.const 1)))
      (local.set $steps (i32.add (local.get $steps) (i32.const 1)))
      (local.set $parity (i32.and (i32.wrap_i64 (local.get $x)) (i32.const 1)))
      (block $odd
        (block $even (br_table $even $odd (local.get $parity)))
        (local.set $half (i64.shr_u (local.get $x) (i64.const 1)))
        (local.set $x (local.get $half))
        (br $next))
      (local.set $triple (i64.mul (local.get $x) (i64.const 3)))
      (local.set $x (i64.add (local.get $triple) (i64.const 1)))
      (br $next)))
    (local.get $steps))

  ;; The square root of n in thousandths, by Newton's method.
  (func $square_root (export "square_root") (param $n i32) (result i32)
    (local $target f64) (local $x f64) (local $quotient f64) (local $error f64) (local $round i32)
    (local.set $target (f64.convert_i32_u (local.get $n)))
    (local.set $x (f64.add (local.get $target) (f64.const 1)))
    (loop $next
      (local.set $quotient (f64.div (local.get $target) (local.get $x)))
      (local.set $error (f64.abs (f64.sub (local.get $x) (local.get $quotient))))
      (local.set $x (f64.mul (f64.add (local.get $x) (local.get $quotient)) (f64.const 0.5)))
      (local.set $round (i32.add (local.get $round) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $round) (i32.shl (i32.const 1) (i32.const 5)))))
    (i32.trunc_f64_u (f64.mul (local.get $x) (f64.const 1000)))))

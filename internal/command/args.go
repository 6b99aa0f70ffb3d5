package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	errSyntax      = resp.Error("ERR syntax error")
	errNotPositive = resp.Error("ERR value is out of range, must be positive")
)

// is reports whether arg is word, which is in lower case, in any letter case.
func is(arg []byte, word string) bool { return resp.Is(arg, word) }

// echoed returns as much of a bad argument as an error repeats.
func echoed(arg []byte) []byte { return resp.Clip(arg, resp.MaxEchoBytes) }

func intArg(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, ops.ErrNotInteger
	}
	return n, nil
}

// rangeArg reads an integer from low to high. A problem, if given, is the error
// for anything else.
func rangeArg(arg []byte, low, high int64, problem error) (int64, error) {
	n, ok := resp.ParseInt(arg)
	switch {
	case ok && low <= n && n <= high:
		return n, nil
	case problem != nil:
		return 0, problem
	case !ok:
		return 0, ops.ErrNotInteger
	}
	return 0, resp.Errorf("ERR value is out of range, value must between %d and %d", low, high)
}

// countArg reads an integer that is not negative.
func countArg(arg []byte) (int64, error) { return rangeArg(arg, 0, math.MaxInt64, errNotPositive) }

func floatArg(arg []byte) (float64, error) {
	f, ok := resp.ParseFloat(arg)
	if !ok {
		return 0, ops.ErrNotFloat
	}
	return f, nil
}

// timeoutArg reads a blocking command's timeout in seconds, and returns it in
// milliseconds. 0 is for ever.
func timeoutArg(c *Call, arg []byte) (timeoutMS int64, err error) {
	seconds, ok := resp.ParseFloat(arg)
	ms := math.Ceil(seconds * 1000)
	switch {
	case !ok:
		return 0, resp.Error("ERR timeout is not a float or out of range")
	case ms < 0:
		return 0, resp.Error("ERR timeout is negative")
	case ms >= math.MaxInt64 || ms > 1<<62 && int64(ms) > math.MaxInt64-c.Tx.Now():
		return 0, resp.Error("ERR timeout is out of range")
	}
	return int64(ms), nil
}

// A timeUnit is how an argument gives a deadline.
type timeUnit struct {
	ms       int64
	absolute bool
}

var (
	inSeconds      = timeUnit{ms: 1000}
	inMilliseconds = timeUnit{ms: 1}
	atSeconds      = timeUnit{ms: 1000, absolute: true}
	atMilliseconds = timeUnit{ms: 1, absolute: true}
)

// timeUnitArg recognises EX, PX, EXAT and PXAT.
func timeUnitArg(arg []byte) (unit timeUnit, ok bool) {
	switch {
	case is(arg, "ex"):
		return inSeconds, true
	case is(arg, "px"):
		return inMilliseconds, true
	case is(arg, "exat"):
		return atSeconds, true
	case is(arg, "pxat"):
		return atMilliseconds, true
	}
	return timeUnit{}, false
}

// deadlineArg reads a time of at least low, and returns it in Unix milliseconds.
func deadlineArg(c *Call, arg []byte, unit timeUnit, low int64) (int64, error) {
	n, err := intArg(arg)
	if err != nil {
		return 0, err
	}
	var base int64
	if !unit.absolute {
		base = c.Tx.Now()
	}
	if n < low || n < math.MinInt64/unit.ms || n > (math.MaxInt64-base)/unit.ms {
		return 0, resp.Errorf("ERR invalid expire time in '%s' command", c.Command.Name)
	}
	return base + n*unit.ms, nil
}

// scanOptions are the arguments of SCAN and its kin, from the cursor on.
type scanOptions struct {
	cursor  uint64
	count   int
	pattern []byte // nil for any
}

// maxScanCount bounds a page, whatever COUNT asks for, since a page is gathered
// under a lock.
const maxScanCount = 10_000

func (o *scanOptions) matches(name []byte) bool {
	return o.pattern == nil || glob.Match(o.pattern, name)
}

// cursorArg reads a scan's cursor.
func cursorArg(arg []byte) (uint64, error) {
	var cursor uint64
	for _, digit := range arg {
		if digit -= '0'; digit > 9 || cursor > (math.MaxUint64-uint64(digit))/10 {
			return 0, resp.Error("ERR invalid cursor")
		}
		cursor = cursor*10 + uint64(digit)
	}
	return cursor, nil
}

// scanArgs reads a cursor and the options after it. other, if set, is offered the
// arguments from an unknown one on, and returns how many it took.
func scanArgs(args [][]byte, other func(rest [][]byte) int) (o scanOptions, err error) {
	o.count = 10
	if o.cursor, err = cursorArg(args[0]); err != nil {
		return o, err
	}
	for rest := args[1:]; len(rest) > 0; {
		taken := 2
		switch {
		case is(rest[0], "match") && len(rest) > 1:
			o.pattern = rest[1]
		case is(rest[0], "count") && len(rest) > 1:
			count, err := intArg(rest[1])
			if err != nil {
				return o, err
			}
			if o.count = int(min(count, maxScanCount)); count < 1 {
				return o, errSyntax
			}
		case other == nil:
			taken = 0
		default:
			taken = other(rest)
		}
		if taken == 0 && is(rest[0], "novalues") {
			return o, resp.Error("ERR NOVALUES option can only be used in HSCAN")
		} else if taken == 0 {
			return o, errSyntax
		}
		rest = rest[taken:]
	}
	return o, nil
}

// millisecondsArg reads a timeout that is given in milliseconds.
func millisecondsArg(c *Call, arg []byte) (int64, error) {
	ms, ok := resp.ParseInt(arg)
	switch {
	case !ok:
		return 0, resp.Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		return 0, resp.Error("ERR timeout is negative")
	case ms > math.MaxInt64-c.Tx.Now():
		return 0, resp.Error("ERR timeout is out of range")
	}
	return ms, nil
}

// databaseArg reads a database's number. A problem, if given, is the error for
// what is no number.
func databaseArg(c *Call, arg []byte, problem error) (int, error) {
	db, err := rangeArg(arg, math.MinInt32, math.MaxInt32, problem)
	if err == nil && (db < 0 || db >= int64(c.Tx.Keyspace().Databases())) {
		err = errNoSuchDatabase
	}
	return int(db), err
}

const errNoSuchDatabase = resp.Error("ERR DB index is out of range")

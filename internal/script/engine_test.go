package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

func TestNothingLeaksToTheNextScript(t *testing.T) {
	r := newRig(t)
	for _, source := range []string{
		`x = 1`, `rawset(_G, 'x', 1)`, `string.x = 1`, `getmetatable('').x = 1`, `getmetatable(_G).__index = nil`,
		`setmetatable(math, {})`, `table.insert(redis, 1)`, `server.call = nil`, `KEYS = {}`, `coroutine.wrap = nil`, `os.clock = 1`,
	} {
		r.expect(source, "Attempt to modify a readonly table")
	}
	r.expect(`cjson.encode_number_precision(2) math.randomseed(1) redis.setresp(3) setmetatable(KEYS, {}) ARGV.x = 1 return 1`, ":1")
	r.expect(`return {cjson.encode(1.2345), false, tostring(getmetatable(KEYS)), tostring(next(ARGV))}`, `["1.2345" nil "nil" "nil"]`)

	r.eval(`math.randomseed(1)`)
	r.expect(`local next = math.random() math.randomseed(1) return next ~= math.random()`, ":1")
}

func TestRepliesAreBounded(t *testing.T) {
	r := newRig(t)
	r.budgetBytes = 4 << 20
	for _, source := range []string{`local t = {} t[1], t[2] = t, t return t`, `local t = {} t.map = {[t] = t} return t`} {
		if got := r.eval(source).String(); !strings.Contains(got, "-ERR reached lua stack limit") {
			t.Errorf("%s: got %.100s", source, got)
		}
	}
	r.expect(`local t = {} for i = 1, 60 do t = {t, t} end return t`, "-ERR the script's reply is longer than 4194304 bytes")
	r.expect(`local s = ('x'):rep(1e6) return redis.call('ECHO', s, s, s, s, s)`, "not enough memory")
	r.expect(`error('one\r\n+two')`, "-ERR user_script:1: one  +two script: ")
}

func TestNumbersReachCommandsExactly(t *testing.T) {
	newRig(t).expect(`return redis.call('ECHO', 1700000000123, 2^53, -2^62, 0.1, 1/3, 1e100, -1/0)`,
		`["1700000000123" "9007199254740992" "-4611686018427387904" "0.1" "0.3333333333333333" "1e+100" "-inf"]`)
}

func TestArgumentsOfAnyLengthArriveWhole(t *testing.T) {
	args := []string{"", strings.Repeat("a", 400), strings.Repeat("b", 113), "c", strings.Repeat("d", 9000), strings.Repeat("e", 111), "f"}
	if got := newRig(t).eval(`return table.concat(ARGV, ',')`, args...).Text; got != strings.Join(args, ",") {
		t.Errorf("got %q", got)
	}
}

// start runs a script that calls SIGNAL, and returns once it has.
func (r *rig) start(source string) <-chan resp.Reply {
	done := make(chan resp.Reply)
	go func() { done <- r.eval(source) }()
	<-r.signals
	return done
}

func TestBusyAndKill(t *testing.T) {
	r := newRig(t)
	r.eval(`return 1`) // leaves a timer that rings too early for the next script
	r.clock.Advance(time.Second)
	done := r.start(`redis.call('SIGNAL') while true do pcall(function() while true do end end) end`)
	if r.clock.Advance(4999 * time.Millisecond); r.isBusy.Load() {
		t.Error("busy too soon")
	}
	if r.clock.Advance(time.Millisecond); !r.isBusy.Load() {
		t.Error("not busy")
	}
	if err := r.Kill(true); !errors.Is(err, errBusyScript) {
		t.Errorf("FUNCTION KILL of a script: %v", err)
	}
	if err := r.Kill(false); err != nil {
		t.Fatal(err)
	}
	if reply := <-done; !strings.Contains(reply.Text, "killed by user") || r.isBusy.Load() || !errors.Is(r.Kill(false), errNotBusy) {
		t.Errorf("the killed script gave %v", reply)
	}

	done = r.start(`redis.call('WRITE') redis.call('SIGNAL') while true do end`)
	r.clock.Advance(5 * time.Second)
	if err := r.Kill(false); !errors.Is(err, errUnkillable) {
		t.Errorf("killing a script that wrote: %v", err)
	}
	r.Stop(false)
	if reply := <-done; !strings.Contains(reply.Text, "shutting down") {
		t.Errorf("the stopped script gave %v", reply)
	}
}

func TestCacheDropsWhatOnlyEvalBrought(t *testing.T) {
	var c Cache
	compile := func(i int, keep bool) []byte {
		script, err := c.Compile(fmt.Appendf(nil, "return %d", i), keep)
		if err != nil {
			t.Fatal(err)
		}
		return []byte(strings.ToUpper(script.Name))
	}
	loaded, used, unused := compile(0, true), compile(1, false), compile(2, false)
	for i := range maxEvaluated {
		compile(3+i, false)
		c.Find(used)
	}
	if stats := c.CacheStats(); c.Find(loaded) == nil || c.Find(used) == nil || c.Find(unused) != nil || stats.Scripts != maxEvaluated+1 {
		t.Errorf("the wrong scripts were dropped: %+v", stats)
	}
}

func TestDescriptionsCountAgainstTheBudget(t *testing.T) {
	_, err := newRig(t).LoadLibrary(`#!lua name=wordy
		for i = 1, 20 do
			redis.register_function{function_name = 'f' .. i, callback = function() end, description = ('x'):rep(1e6)}
		end`, LoadOptions{BudgetBytes: 4 << 20})
	if err == nil || !strings.Contains(err.Error(), "not enough memory") {
		t.Errorf("got %v", err)
	}
}

func TestWhatFunctionsKeepCountsAgainstTheBudget(t *testing.T) {
	r := newRig(t)
	r.budgetBytes = 4 << 20
	library, err := r.LoadLibrary(`#!lua name=hoard
		local kept = {}
		redis.register_function('keep', function() kept[#kept + 1] = ('x'):rep(1e6) return #kept end)`,
		LoadOptions{BudgetBytes: r.budgetBytes})
	if err != nil || r.Install([]*Library{library}) != nil {
		t.Fatal(err)
	}
	var replies []resp.Reply
	for range 6 {
		replies = append(replies, r.run(r.Function([]byte("KEEP"))))
	}
	if replies[3].Text != "4" || !strings.Contains(replies[5].Text, "not enough memory") {
		t.Errorf("got %v", replies)
	}
}

package lua_test

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/testkit/luatest"
)

var programs = []struct{ source, want string }{
	{`local a, b = 1, 2 a, b = b, a return a .. b`, "21"},
	{`local a = 1 local function f() a = 10 return 1 end return a + f()`, "11"},
	{`local f = {} for i = 1, 3 do f[i] = function() i = i + 1 return i end end f[1]() return f[1]() .. f[2]()`, "33"},
	{`local function f() return f end local g = f f = 1 return g()`, "1"},
	{`local function f(...) return arg.n .. arg[2] end return f(4, 5, nil)`, "35"},
	{`local t = {} for k in next, {a = 1, b = 2}, 'a' do t[#t + 1] = k end return table.concat(t)`, "b"},
	{`local t = {z = 1, y = 2} t.x = 3 local s = '' for k in pairs(t) do s = s .. k end return s`, "zyx"},
	{`for a, b, c in ipairs({7}) do return a .. b .. tostring(c) end`, "17nil"},
	{`local t = {} t[-0] = 1 t[2^53] = 2 return t[0] + t[2^53]`, "3"},
	{`return #{1, nil, 3} .. select('#', unpack({nil, 2}))`, "32"},
	{`local t = {` + strings.Repeat("1,", 1000) + `(function() return 2, 3 end)()} return #t`, "1002"},
	{`return 0` + strings.Repeat("+1", 5000), "5000"},
	{"local a = 1\r\n--[[\r\n]]\r\nerror('x')", "test:4: x"},
	{`local function f() error('x', 2) end local function g() return f() end g()`, "x"},
	{`local t = setmetatable({}, {}) getmetatable(t).__index = t return t.x`, "test:1: loop in gettable"},
	{`local u local function f() return u.x end f()`, "test:1: attempt to index upvalue 'u' (a nil value)"},
	{`local t = {} t:go()`, "test:1: attempt to call method 'go' (a nil value)"},
	{`local function f() return 1 + f() end f()`, "test:1: stack overflow"},
	{`local function f() return select(-1, pcall(f)) end return f()`, "C stack overflow"},
	{`local function f() return select(-1, coroutine.resume(coroutine.create(f))) end return f()`, "C stack overflow"},
	{`return select(2, coroutine.wrap(function() return pcall(coroutine.yield) end)())`, "attempt to yield across metamethod/C-call boundary"},
	{`return select(2, xpcall(error, error))`, "error in error handling"},
	{`return struct.unpack('d', '\5\0\0\0\0\0\255\255') .. ''`, "-nan"},
	{`return math.floor(math.log10(1000)) .. string.format(' %.17g %.17g', 1.1 ^ 10, 1000 ^ (1 / 3))`, "3 2.5937424601000023 9.9999999999999982"},
	{`math.randomseed(10) return math.random() .. ' ' .. math.random(1000)`, "0.87885112309775 796"},
	{`return loadstring(string.dump(function() end))`, "nil"},
	{`local parts, i = {'return ', 4, '2'}, 0 return load(function() i = i + 1 return parts[i] end)()`, "42"},
}

func outcome(result lua.Value, failure *lua.Error) string {
	if failure != nil {
		return failure.Error()
	}
	return result.String()
}

func TestPrograms(t *testing.T) {
	s := luatest.New(t)
	for _, p := range programs {
		if got := outcome(luatest.Call(s, luatest.Compile(t, p.source))); got != p.want {
			t.Errorf("%.200s:\n got %s\nwant %s", p.source, got, p.want)
		}
	}
}

func TestSourceBeyondTheLimitsIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"return " + strings.Repeat("(", 1e5):                "too many syntax levels",
		"return " + strings.Repeat("{", 1e5):                "too many syntax levels",
		"return " + strings.Repeat("-  ", 1e5):              "too many syntax levels",
		"return " + strings.Repeat("a..", 1e5):              "too many syntax levels",
		strings.Repeat("do ", 1e5):                          "too many syntax levels",
		"return a" + strings.Repeat(".b", 1e5):              "too complex",
		"return a" + strings.Repeat("()", 1e5):              "too complex",
		"if a" + strings.Repeat(" or a", 1e5) + " then end": "too complex",
		"f(1" + strings.Repeat(",1", 300) + ")":             "too complex",
		"a" + strings.Repeat(",a", 300) + " = f()":          "too complex",
		strings.Repeat("local a ", 201):                     "more than 200 local variables",
		"break":                                             "no loop to break",
		"return {" + strings.Repeat("1,", 1<<20):            "tokens",
	} {
		if _, err := lua.Compile("test", source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %s", source, err, want)
		}
	}
}

func TestBudgetBoundsWhatIsHeld(t *testing.T) {
	s := luatest.New(t)
	for _, source := range []string{
		`return ('x'):rep(2^30)`,
		`local s = 'x' while true do s = s .. s end`,
		`local t = {} for i = 1, 1e9 do t[i] = i end`,
		`local t = {} for i = 1, 1e9 do t[-i] = i end`,
		`local t while true do t = {t} end`,
		`local f while true do local g = f f = function() return g end end`,
		`local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1000) end`,
		`local t = {} for i = 1, 1e9 do t[i] = coroutine.wrap(function() end) end`,
		`local t = {} for i = 1, 1e9 do t[i] = loadstring('return 1') end`,
		`local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e5):gmatch('.') end`,
		`local function f(...) return 1 + f(1, ...) end f()`,
		`local s = ('x'):rep(1e4) return s:gsub('.', s)`,
		`local s, t = ('x'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)`,
		`coroutine.wrap(function() local t while true do t = {t} end end)()`,
		`local t, x = {}, ('x'):rep(1e5) for i = 1, 1000 do t[i] = loadstring('local ' .. x .. ' ' .. x .. '()') end`,
	} {
		if got := outcome(luatest.Call(s, luatest.Compile(t, source))); !strings.Contains(got, "not enough memory") {
			t.Errorf("%s: got %.100s", source, got)
		}
		if used := s.UsedBytes(); used > 100<<10 {
			t.Errorf("%s: left %d bytes behind", source, used)
		}
	}
}

func TestCensusMissesNothingThatGoKeeps(t *testing.T) {
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, source := range []string{
		`local f, t = loadstring('return 1' .. (' .. 1'):rep(150)), {} for i = 1, 1e4 do t[i] = f() end measure()`,
		`local function hold() local s = ('x'):rep(1e6) return function() return #s end end
		 local function at(depth) if depth == 0 then hold()() else at(depth - 1) end end
		 for depth = 120, 3, -3 do at(depth) local _ = select('#', unpack({}, 1, 1000)) end measure()`,
	} {
		before := liveBytes()
		s := luatest.New(t, func(s *lua.State) {
			s.Register(s.Globals, lua.Members{"measure": func(s *lua.State) int {
				if counted, held := s.UsedBytes(), liveBytes()-before; held > 2*counted+1<<20 {
					t.Errorf("%s: counted %d bytes of %d", source, counted, held)
				}
				return 0
			}})
		})
		if _, failure := luatest.Call(s, luatest.Compile(t, source)); failure != nil {
			t.Error(failure)
		}
	}
}

func TestBudgetIgnoresGarbage(t *testing.T) {
	s := luatest.New(t)
	for _, source := range []string{
		`local s = '' for i = 1, 20000 do s = s .. 'x' end return true`,
		`for i = 1, 3e5 do local t = {i} end return true`,
		`local s, t = ('x'):rep(1e6), {} for i = 1, 1e3 do t[i] = s local _ = ('y'):rep(1e5) end return true`,
		`pcall(function() local t while true do t = {t} end end) return #('x'):rep(1e7) > 0`,
	} {
		if got := outcome(luatest.Call(s, luatest.Compile(t, source))); got != "true" {
			t.Errorf("%s: got %s", source, got)
		}
	}
}

func TestNothingSwallowsAnInterrupt(t *testing.T) {
	s := luatest.New(t)
	for _, source := range []string{
		`while true do end`,
		`repeat until false`,
		`for i = 1, math.huge do end`,
		`for _ in function() return 1 end do end`,
		`local t = {1} for i in ipairs(t) do t[i + 1], t[i] = 1, nil end`,
		`local function f() return f() end f()`,
		`while true do pcall(function() while true do end end) end`,
		`while true do xpcall(error, function() while true do end end) end`,
		`while true do coroutine.resume(coroutine.create(function() while true do end end)) end`,
		`pcall(string.find, ('a'):rep(100), ('a*'):rep(50) .. 'b')`,
		`table.insert({}, -2^31, 1)`,
	} {
		if _, failure := luatest.CallBriefly(s, luatest.Compile(t, source)); failure == nil || !failure.Interrupted {
			t.Errorf("%s: ended with %v", source, failure)
		}
	}
}

func TestCoroutinesAreNotGoroutines(t *testing.T) {
	before := runtime.NumGoroutine()
	source := `kept = {} for i = 1, 1000 do kept[i] = coroutine.wrap(function() coroutine.yield() end) kept[i]() end`
	if _, failure := luatest.Call(luatest.New(t), luatest.Compile(t, source)); failure != nil || runtime.NumGoroutine() > before {
		t.Errorf("%d goroutines became %d, with the error %v", before, runtime.NumGoroutine(), failure)
	}
}

func FuzzCompile(f *testing.F) {
	for _, p := range programs {
		f.Add(p.source[:min(len(p.source), 200)])
	}
	f.Fuzz(func(t *testing.T, source string) {
		program, err := lua.Compile("fuzz", source)
		if err != nil {
			return
		}
		s := luatest.New(t)
		_, _ = luatest.CallBriefly(s, program.Function()) // any outcome will do but a panic
		if got := outcome(luatest.Call(s, luatest.Compile(t, `local t = {1, 2} return t[1] + #t`))); got != "3" {
			t.Errorf("the next program gave %s", got)
		}
	})
}

func BenchmarkPrograms(b *testing.B) {
	for _, p := range []struct{ name, source string }{
		{"loop", `local x = 0 for i = 1, 1e5 do x = (x + i * 2) % 1000 end`},
		{"calls", `local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end fib(20)`},
		{"arrays", `local t, x = {}, 0 for i = 1, 1e4 do t[#t + 1] = i end for _, v in ipairs(t) do x = x + v end`},
		{"fields", `for i = 1, 1e4 do local p = {x = i, y = i} p.x = p.x + p.y end`},
		{"strings", `for i = 1, 1e4 do local k = 'job:' .. i; k:match('^job:(%d+)$') end`},
	} {
		s, f := luatest.New(b), luatest.Compile(b, p.source)
		s.BudgetBytes = math.MaxInt32
		b.Run(p.name, func(b *testing.B) {
			for b.Loop() {
				if _, failure := luatest.Call(s, f); failure != nil {
					b.Fatal(failure)
				}
			}
		})
	}
}

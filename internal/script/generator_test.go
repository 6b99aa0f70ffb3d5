package script

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes random programs that end, and whose results Lua defines: they
// never show an address, the order of keys, or the length of a table with holes.
// A share of their expressions have the wrong type, so errors are compared too.
type generator struct {
	*rand.Rand
	scope  map[byte][]string // the visible variables of each type
	names  int
	inLoop bool
}

const prelude = `local log = {}
local zero = 0 -- Redis confuses the constants 0 and -0
local function show(v)
  local t = type(v)
  if t == 'number' then return v ~= v and 'nan' or v == 0 and '0' or string.format('%.17g', v) end
  if t == 'string' then return string.format('%q', v:sub(1, 200)) end
  if t == 'table' then
    local parts = {}
    for i, item in ipairs(v) do parts[i] = type(item) == 'table' and 'table' or show(item) end
    return '{' .. table.concat(parts, ',') .. '}'
  end
  return (t == 'nil' or t == 'boolean') and tostring(v) or t
end
local function out(...)
  local parts = {}
  for i = 1, select('#', ...) do parts[i] = show((select(i, ...))) end
  log[#log + 1] = table.concat(parts, ' ')
end
local function tidy(n) if n ~= n or n == 0 then return 1 end return n * 1 end
local function same(v) return v end -- Redis guesses a name for the result of "or" in errors
local function short(s) return (s .. ''):sub(1, 40) end
local meta = {}
local function object(n) return setmetatable({n = n}, meta) end
local function unwrap(v) return type(v) == 'table' and v.n or v end
function meta.__add(a, b) return object(unwrap(a) + unwrap(b)) end
function meta.__mul(a, b) return object(unwrap(a) * unwrap(b)) end
function meta.__unm(a) return object(-a.n) end
function meta.__concat(a, b) return type(a) .. '|' .. type(b) end
function meta.__eq(a, b) return a.n == b.n end
function meta.__lt(a, b) return a.n < b.n end
function meta.__call(self, ...) return self.n, ... end
function meta.__index(_, key) return key == 'get' and function(self, d) return self.n + d end or key end
function meta.__newindex(t, key, v) out('set', key, v) end
local n1, n2, s1, s2, t1, r1 = 3, -2.5, 'hello world', 'a,b=12;(c)', {5, 1, 4}, {x = 1, y = 2}
local o1, a1, f1 = object(2), nil, function(...) return 7, ... end
`

// In a template, $ and a letter stand for an expression of a type, @ and a letter
// for a variable of it, and «a|b» for one of the texts inside.
//
//	n number   i small integer   s string   b boolean   t array of numbers
//	r record   o object          f function a anything  m several values
//	p pattern  % format          j JSON     k struct layout
var templates = map[byte][]string{
	'n': {
		"$i", "@n", "«0.5|1e3|2^31|1e15|0.1|255|0x10|1700000000123|2^53|1e-5|3.75»",
		"($n «+|-|*|%» $n)", "($n / tidy($n))", "($n «+|-|*» $n «+|*|%» $i)", "(- $n)", "($i ^ $i)", "#$s", "#$t", "@r.«x|y»", "(@t[$i] or 0)",
		"same($b and $n or $n)", "math.«floor|ceil|abs»($n)", "math.«min|max|fmod»(tidy($n), tidy($n))", "same(tonumber($s) or $n)",
		"('«10|0x1f| 2 |1e2»' + $n)", "bit.«band|bor|bxor|lshift|rshift|arshift|rol|ror»(tidy($n), $i)", "bit.«bnot|bswap|tobit»(tidy($n))",
		"select('#', $m)", "(($s):byte($i) or 0)", "($o).n", "@o:get($n)", "(@f($m))", "math.sqrt(math.abs($n))",
	},
	'i': {"«zero|1|2|3|4|5|7|10»", "«1|2|3|(-1)|(-2)|(-7)»", "«1|2|3»"},
	's': {
		"@s", `«'abc'|""|'12'|"a b  c"|'x=1, y=22'|'\0\255\n'|[[(a(b)c)]]|'0x1A'|' 5 '|'%d'|'Hello'|'1e'»`, "@s",
		"short($s .. $s)", "short($s .. tidy($n) .. $s)", "tostring(tidy($n))", "($s):«upper|lower|reverse»()", "($s):sub($i)", "($s):sub($i, $i)",
		"short(($s):rep($i))", "short((($s):gsub($p, «'<%0>'|'%1%1'|''|'%%'|{a = 'A', b = false}|string.upper|function(...) return select('#', ...) end»)))",
		"(($s):match($p) or 'none') .. ''", "short(table.concat({tidy($n), $s}, $s))", "type($a)", "string.format($%)", "bit.tohex(tidy($n), $i)", "($o .. $s)",
	},
	'b': {
		"«true|false»", "($n «<|<=|>|>=|==|~=» $n)", "($s «<|<=|>|>=|==|~=» $s)", "($o «<|<=|>|==|~=» $o)", "(not $a)", "($a == $a)",
		"($b «and|or» $b)", "($b and $b or not $b)", "(not ($b or $b) and $b)", "($a «==|~=» «nil|true|1|'abc'»)", "rawequal($a, $a)",
	},
	't': {"@t", "{$i, $n}", "{tidy($n), $i, $n; k = $a}", "{}", "{[1] = $i, [2] = $n}", "({($s):byte(1, $i)})", "({unpack(@t)})"},
	'r': {"@r", "{x = $n, y = $n}", "{['y'] = $n, $a, x = $n}"},
	'o': {"@o", "object($n)", "($o «+|*» $n)", "($n + $o)", "(- $o)"},
	'f': {"@f", "function(...) return $n, ... end", "function(a, b) @n = $n return $n, b, a end"},
	'a': {"@a", "nil", "$n", "$s", "$b", "$t", "($a «and|or» $a)", "($a and $a or $a)", "@r.z", "@o.«p|q»", "(select(-1, nil, $m))", "@t[$n]"},
	'm': {
		"$a", "$a, $m", "@f($m)", "@o($m)", "unpack($t)", "unpack($t, $i, $i)", "select($i, $m)", "pcall(@f, $m)", "pcall(error, $s, $i)",
		"($s):find($p)", "($s):find($p, $i)", "($s):find($s, $i, true)", "($s):match($p, $i)", "($s):gsub($p, $s, $i)", "($s):byte($i, $i)",
		"math.modf($n)", "math.frexp(tidy($n))", "tonumber($s, «2|10|16|36»)", "assert($a, $s)", "xpcall(function() error($s) end, function(e) return #e end)",
		"cjson.encode({$s, tidy($n), $b, {k = $s}})", "cjson.decode($j)", "cmsgpack.pack(tidy($n), $s, {$i, {k = $b}})",
		"cmsgpack.unpack(cmsgpack.pack($n, $s, $t))", "cmsgpack.unpack($s)", "struct.pack($k, tidy($n), $i, $s)", "struct.unpack($k, $s .. 'padding\\0 and more of it')",
		"coroutine.wrap(function(...) coroutine.yield($n, ...) end)($m)", "loadstring('return ' .. $s)",
	},
	'p': {
		`'«%a+|%d|.|l+|[a-c]|%s*|[^,]*|%b()|o?|%w-|[%d,]+|%p|%f[%w]%w»'`,
		`'«|^|(|()»«%a|.|l|[%w=]|%S|%d»«|*|+|-|?»«|)|()|(.)|(%w*)»«|$|%1|,|l|%|[a»'`,
		`'«|^»(«%a|.|[^l]»«*|+|-|?»)«| |l|=|.»(«%d|.|%l»«*|+|-»)«|$|%1|()»'`,
	},
	'%': {
		"'%«|-|+|0| |#|+0»«|5|12»«|.0|.3|.10»«d|i|x|X|o|u|e|f|g|G|E»', tidy($n)", "'%«|-»«|8»«|.2»s|%q', $s, $s", "'%«|3»c%%', 64 + $i",
	},
	'j': {
		`'[«1|-2.5e3|"a\\n"|true|null|{}|"\\u00e9"|01|"\\ud83d\\ude00"»«,|,| , |:|»«2|[]|{"a":1}|"x|tru|-|"\\ud83d"|1e»«]|]|]|] x|}|»'`,
		`'{"a"«:|:| : |,»«1|[1,2]|"b"|»«}|}|,}|,"b":2}»'`, "$s",
	},
	'k': {`'«|<|>|!4|>!»«b|B|h|H|i3|I4|l|d|f»«|x| »«b|H|i|I2»«|s|c2|c0»'`},
}

var statements = []string{
	"out($m)", "out($m)", "out($m)", "out($a, $a)", "@n = $n", "@s = $s", "@a = $a", "@r.«x|y» = $n", "@o.k = $a", "@t = $t",
	"@n, @s = $n, $s", "@a, @a = $m", "@n, @n, @r.x = @n, @n, $n", "@a = @a «and|or» $a", "@r = {x = @r.y, y = $n}",
	"table.insert(@t, tidy($n))", "table.insert(@t, 1, tidy($n))", "out(table.remove(@t«|, 1|, 2»))",
	"do local copy = {} for i, v in ipairs(@t) do copy[i] = {i, math.floor(tidy(v) % 3 * 0 == 0 and v % 3 or 0)} end " +
		"table.sort(copy, function(a, b) return a[2] «<|>» b[2] end) for _, v in ipairs(copy) do out(v) end end",
	"for a, b in ($s):gmatch($p) do out(a, b) end",
	"do local count = 0 for _ in pairs($t) do count = count + 1 end out(count) end",
}

func generate(seed uint64) string {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), scope: map[byte][]string{
		'n': {"n1", "n2"}, 's': {"s1", "s2"}, 't': {"t1"}, 'r': {"r1"}, 'o': {"o1"}, 'a': {"a1"}, 'f': {"f1"},
	}}
	program := prelude
	for range 8 {
		program += "out(pcall(function(...)\n" + g.block(3) + "end, 1, nil))\n"
	}
	return program + "out(n1, n2, s1, s2, t1, r1.x, r1.y, a1)\nreturn log"
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) expression(kind byte, depth int) string {
	if g.IntN(300) == 0 && strings.IndexByte("nsb", kind) >= 0 {
		return "(" + g.expand(pick(g, []string{"@a", "@r.z", "@t", "@f", "@s", "nil"}), 0) + ")"
	}
	choices := templates[kind]
	if depth <= 0 {
		choices = choices[:min(len(choices), 1+g.IntN(2))]
	}
	text := g.expand(pick(g, choices), depth-1)
	if kind == 's' || kind == 't' {
		return "(" + text + ")"
	}
	return text
}

func (g *generator) expand(template string, depth int) string {
	var text strings.Builder
	for template != "" {
		if rest, ok := strings.CutPrefix(template, "«"); ok {
			choices, rest, _ := strings.Cut(rest, "»")
			text.WriteString(pick(g, strings.Split(choices, "|")))
			template = rest
			continue
		}
		size := 2
		switch {
		case template[0] == '$' && templates[template[1]] != nil:
			text.WriteString(g.expression(template[1], depth))
		case template[0] == '@':
			text.WriteString(pick(g, g.scope[template[1]]))
		default:
			text.WriteByte(template[0])
			size = 1
		}
		template = template[size:]
	}
	return text.String()
}

// declare makes a variable visible until the end of the enclosing block.
func (g *generator) declare(kind byte) string {
	g.names++
	name := fmt.Sprintf("%c_%d", kind, g.names)
	g.scope[kind] = append(slices.Clone(g.scope[kind]), name)
	return name
}

// within generates text whose declarations end with it.
func (g *generator) within(inLoop bool, text func() string) string {
	scope, outer := g.scope, g.inLoop
	g.scope, g.inLoop = maps.Clone(scope), inLoop
	defer func() { g.scope, g.inLoop = scope, outer }()
	return text()
}

func (g *generator) block(depth int) string {
	return g.within(g.inLoop, func() (text string) {
		for range 1 + g.IntN(4) {
			text += g.statement(depth) + ";\n"
		}
		return text
	})
}

func (g *generator) statement(depth int) string {
	if depth == 0 || g.IntN(2) == 0 {
		return g.expand(pick(g, statements), 3)
	}
	e := func(template string) string { return g.expand(template, 2) }
	body := func() string { return g.block(depth - 1) }
	switch g.IntN(10) {
	case 0:
		return e("if $b then ") + body() + e("elseif $a then ") + body() + "else " + body() + "end"
	case 1:
		head := e(" = $i, $i«|, 2|, -1|, 1.5» do ")
		return g.within(true, func() string { return "for " + g.declare('n') + head + body() + "end" })
	case 2:
		head := e(" in ipairs({$n, $n}) do ")
		return g.within(true, func() string { return "for " + g.declare('n') + ", " + g.declare('n') + head + body() + "end" })
	case 3:
		return g.within(true, func() string {
			if g.IntN(2) == 0 {
				return e("do local left = 3 while left > 0 and ($b or left > 1) do left = left - 1 ") + body() + "end end"
			}
			return "do local left = 3 repeat left = left - 1 local done = left == 0 " + body() + e("until done or $b end")
		})
	case 4:
		if g.inLoop {
			return e("if $b then break end")
		}
		return e("if $b and $b then return $n, $m end")
	case 5:
		// A function calls only those declared before it, so nothing recurses.
		text := g.within(false, func() string {
			return "(" + g.declare('a') + ", ...) out(...) " + body() + e("return $n, $m end")
		})
		return "local function " + g.declare('f') + text
	case 6:
		text := g.within(false, func() string { return body() + e("out(coroutine.yield($m)) ") + body() })
		return "do local co = coroutine.create(function() " + text + "end) for i = 1, 3 do out(coroutine.resume(co, i)) out(coroutine.status(co)) end end"
	case 7:
		return g.within(false, func() string {
			return "do local made = {} for i = 1, 2 do local " + e("v = $n ") + "made[i] = function() v = v + i " + body() +
				"return v end end out(made[1](), made[2](), made[1]()) end"
		})
	}
	kind := pick(g, []byte("nnsstroaf"))
	value := g.expression(kind, 2)
	return "local " + g.declare(kind) + " = " + value
}

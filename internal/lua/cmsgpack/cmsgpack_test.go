package cmsgpack

import (
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/testkit/luatest"
)

func TestHostileInputIsAnError(t *testing.T) {
	s := luatest.New(t, Open)
	for source, want := range map[string]string{
		`cmsgpack.unpack(('\145'):rep(1e6))`:                         "nested more than 8000",
		`cmsgpack.unpack('\221\255\255\255\255')`:                    "Missing bytes",
		`cmsgpack.unpack('\219\255\255\255\255')`:                    "Missing bytes",
		`cmsgpack.unpack('\129\192\1')`:                              "table index is nil",
		`cmsgpack.unpack(('\1'):rep(9000))`:                          "too many return values",
		`local t = {} for i = 1, 9 do t[i] = t end cmsgpack.pack(t)`: "not enough memory",
	} {
		if _, failure := luatest.Call(s, luatest.Compile(t, source)); failure == nil || !strings.Contains(failure.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, failure, want)
		}
	}
}

// FuzzUnpack checks that whatever unpacks comes back equal from a second trip.
func FuzzUnpack(f *testing.F) {
	for _, data := range []string{"\x93\x01\xa1a\xc0", "\x82\xa1k\xcb\x3f\xb9\x99\x99\x99\x99\x99\x9a\x02\xc3", "\xd3\xff\xff\xff\x00\x00\x00\x00\x00", "\xdc\x00"} {
		f.Add(data)
	}
	s := luatest.New(f, Open)
	check := luatest.Compile(f, `
		local function same(a, b, depth)
			if type(a) ~= 'table' then return a == b or a ~= a and b ~= b end
			if depth == 16 then return b == nil end
			for k, v in pairs(a) do
				if type(k) ~= 'table' and not same(v, b[k], depth + 1) then return false end
			end
			return true
		end
		local ok, first = pcall(cmsgpack.unpack, (...))
		if not ok then return true end
		local ok, second = pcall(cmsgpack.unpack, cmsgpack.pack(first))
		return ok and same(first, second, 0) or second == 'table index is nil' -- a key too deep to pack`)
	f.Fuzz(func(t *testing.T, data string) {
		if same, failure := luatest.Call(s, check, lua.String(data)); !same.Truthy() {
			t.Fatalf("%q changed on a second trip: %v", data, failure)
		}
	})
}

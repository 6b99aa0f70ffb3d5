package cjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/testkit/luatest"
)

func TestNestingIsBoundedWhateverTheSettings(t *testing.T) {
	s := luatest.New(t, Open)
	for source, want := range map[string]string{
		`cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))`:           "too many nested data structures (10001)",
		`cjson.encode_max_depth(1e9) local t = {} t[1] = t cjson.encode(t)`:  "excessive nesting (10001)",
		`local t = {} for i = 1, 90 do t = {t, t} end cjson.encode(t)`:       "not enough memory",
		`cjson.encode_sparse_array(false, 0) cjson.encode({[2^31 - 1] = 1})`: "not enough memory",
		`cjson.decode('[' .. ('[],'):rep(1e6))`:                              "not enough memory",
	} {
		if _, failure := luatest.Call(s, luatest.Compile(t, source)); failure == nil || !strings.Contains(failure.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, failure, want)
		}
	}
}

// FuzzDecode checks that what decodes survives a second trip, and that it means
// what it means to encoding/json.
func FuzzDecode(f *testing.F) {
	for _, text := range []string{`{"a":[1,2.5e3,null,true],"b":{}}`, `"\ud83d\ude00\n\/"`, `[0x10,-inf]`, `[1,`, `"\u12`, `[[]]`} {
		f.Add(text)
	}
	s := luatest.New(f, Open)
	trip := luatest.Compile(f, `cjson.decode_array_with_array_mt(true) return cjson.encode(cjson.decode((...)))`)
	f.Fuzz(func(t *testing.T, text string) {
		once, failure := luatest.Call(s, trip, lua.String(text))
		if failure != nil {
			return
		}
		if twice, failure := luatest.Call(s, trip, once); failure != nil || twice.Text() != once.Text() {
			t.Fatalf("%q became %q, then %q, %v", text, once, twice, failure)
		}
		var want, got any
		if !utf8.ValidString(text) || len(text) > 14 && strings.ContainsAny(text, "123456789") || json.Unmarshal([]byte(text), &want) != nil {
			return // not JSON, or it may have more digits than are printed
		}
		if err := json.Unmarshal([]byte(once.Text()), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q: %v", text, once, err)
		}
	})
}

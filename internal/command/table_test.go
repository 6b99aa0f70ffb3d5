package command_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/command/syntax"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// fieldOf returns a field of a map, or the zero Reply.
func fieldOf(r resp.Reply, name string) resp.Reply {
	for i := 0; i+1 < len(r.Items); i += 2 {
		if r.Items[i].Text == name {
			return r.Items[i+1]
		}
	}
	return resp.Reply{}
}

func textsOf(r resp.Reply) (texts []string) {
	for _, item := range r.Items {
		texts = append(texts, item.Text)
	}
	return texts
}

// A form is one way to give a command's arguments. Each is a keyword, or a colon and a type.
type form []string

// formsOf spells out the arguments of COMMAND DOCS with each choice made, and at most
// extras of the optional ones given. The forms with n of those are at index n.
func formsOf(arguments []resp.Reply, extras int) [][]form {
	forms := make([][]form, extras+1)
	forms[0] = []form{nil}
	for _, a := range arguments {
		own, longer := formsOfOne(a, extras), make([][]form, extras+1)
		for n := range longer {
			for m := range n + 1 {
				for _, before := range forms[n-m] {
					for _, after := range own[m] {
						longer[n] = append(longer[n], slices.Concat(before, after))
					}
				}
			}
		}
		forms = longer
	}
	return forms
}

func formsOfOne(a resp.Reply, extras int) [][]form {
	forms, parts := make([][]form, extras+1), fieldOf(a, "arguments").Items
	switch kind := fieldOf(a, "type").Text; kind {
	case "block":
		forms = formsOf(parts, extras)
	case "oneof":
		for _, part := range parts {
			for n, more := range formsOfOne(part, extras) {
				forms[n] = append(forms[n], more...)
			}
		}
	case "pure-token":
		forms[0] = []form{nil}
	default:
		forms[0] = []form{{":" + kind}}
	}
	if token := fieldOf(a, "token").Text; token != "" {
		for _, some := range forms {
			for i := range some {
				some[i] = slices.Concat(form{strings.ToUpper(token)}, some[i])
			}
		}
	}
	if slices.Contains(textsOf(fieldOf(a, "flags")), "optional") {
		return append([][]form{{nil}}, forms[:extras]...)
	}
	return forms
}

func documentedForms(c *peertest.Client, name string, extras int) []form {
	docs := c.Do("COMMAND", "DOCS", name).Items[1]
	return slices.Concat(formsOf(fieldOf(docs, "arguments").Items, extras)...)
}

// call makes a command of a form. Its keys are named by their positions.
func (f form) call(name string) []string {
	args := strings.Split(name, "|")
	for _, word := range f {
		if word == ":key" {
			word = "key" + strconv.Itoa(len(args))
		} else if word[0] == ':' {
			word = "1"
		}
		args = append(args, word)
	}
	return args
}

// agrees reports whether a word of ours is Redis's, a wider type, or one of the values of its type.
func agrees(ours, theirs string) bool {
	switch {
	case ours == ":key" || theirs[0] != ':':
		return ours == theirs
	case ours == ":string" || ours[0] != ':':
		return theirs != ":key"
	}
	return ours == theirs || theirs == ":string" || ours != ":pattern" && (theirs == ":integer" || theirs == ":unix-time")
}

func TestEveryRowsSyntaxFitsItsArityAndKeys(t *testing.T) {
	c := storetest.New(t).Client()
	for _, row := range command.Table.Rows() {
		if _, err := syntax.Parse(row.Syntax); err != nil {
			t.Errorf("%s: %v", row.Name, err)
		}
		if row.Subcommands != nil || row.Flags&command.Refused != 0 {
			continue
		}
		for _, f := range documentedForms(c, row.Name, 1) {
			args := f.call(row.Name)
			if len(args) != row.Arity && (row.Arity > 0 || len(args) < -row.Arity) {
				t.Errorf("%s does not fit the arity %d", args, row.Arity)
			}
			want := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return len(arg) < 4 || arg[:3] != "key" || arg[3] > '9' })
			got := textsOf(c.Do(append([]string{"COMMAND", "GETKEYS"}, args...)...))
			slices.Sort(want)
			if slices.Sort(got); !slices.Equal(got, want) && row.Flags&command.Script == 0 { // whose numkeys of 1 may be wrong
				t.Errorf("%s has the keys %s", args, got)
			}
		}
	}
}

// describe picks out of COMMAND INFO what must be as in Redis.
func describe(info resp.Reply) map[string]string {
	// These flags say nothing of Sheaf: its gate goes by whether a command touches data.
	flags := slices.DeleteFunc(textsOf(info.Items[2]), func(flag string) bool {
		return slices.Contains([]string{"loading", "stale", "skip_monitor", "skip_slowlog", "no_async_loading", "no_mandatory_keys", "asking"}, flag)
	})
	var specs []string
	for _, spec := range info.Items[8].Items {
		specs = append(specs, fieldOf(spec, "flags").String(), fieldOf(spec, "begin_search").String(), fieldOf(spec, "find_keys").String())
	}
	return map[string]string{
		"arity": info.Items[1].Text, "flags": strings.Join(flags, " "), "categories": info.Items[6].String(),
		"key positions": resp.Reply{Type: '*', Items: info.Items[3:6]}.String(), "key specifications": strings.Join(specs, " "),
	}
}

// A difference is how one of Sheaf's rows departs from Redis's, on purpose.
type difference struct {
	replace []string // pairs of what Redis says and what Sheaf says
	words   []string // of the arguments that Redis does not document
}

var differences = map[string]difference{
	// It takes entries from other consumers, and so needs the right to write.
	"xreadgroup": {replace: []string{"+RO +access", "+RW +access +update"}},
	// They return entries, and so need the right to read.
	"xclaim":     {replace: []string{"+RW +update", "+RW +access +update"}},
	"xautoclaim": {replace: []string{"+RW +delete", "+RW +access +delete"}},
	// A comparison tells of the value, and so needs the right to read.
	"set":   {replace: []string{"+RW +update", "+RW +access +update"}},
	"delex": {replace: []string{"+RW +delete", "+RW +access +delete"}},
	// These wait, or take the connection over.
	"failover":  {replace: []string{"noscript", "noscript no_multi"}},
	"replconf":  {replace: []string{"allow_busy", "no_multi"}, words: []string{":string"}},
	"replicaof": {replace: []string{"noscript", "noscript no_multi", "3", "-3"}, words: []string{"FORCE"}},
	"slaveof":   {replace: []string{"noscript", "noscript no_multi", "3", "-3"}, words: []string{"FORCE"}},
	// These are Valkey's.
	"hsetex":         {words: []string{"NX", "XX"}},
	"geosearch":      {words: []string{"BYPOLYGON"}},
	"geosearchstore": {words: []string{"BYPOLYGON"}},
}

func adjusted(name, theirs string) string {
	return strings.NewReplacer(differences[name].replace...).Replace(theirs)
}

func TestTheTableAgreesWithRedis(t *testing.T) {
	redis, sheaf := peertest.Dial(t, peertest.Redis.Start(t).Addr), storetest.New(t).Client()
	if !strings.Contains(redis.Do("INFO", "server").Text, "redis_version:8.8.") {
		peertest.Missing(t, "the table is compared with that of Redis 8.8")
	}
	for _, row := range command.Table.Rows() {
		theirs := redis.Do("COMMAND", "INFO", row.Name).Items[0]
		ofSentinel := strings.HasPrefix(row.Name, "sentinel") // which Redis knows only in that mode
		if known := theirs.Items != nil || ofSentinel; known == (row.Flags&command.Extension != 0) {
			t.Errorf("%s: Redis knows it: %v", row.Name, known)
		}
		if theirs.Items == nil {
			continue
		}
		got := describe(sheaf.Do("COMMAND", "INFO", row.Name).Items[0])
		for what, want := range describe(theirs) {
			if got[what] != adjusted(row.Name, want) && (row.Flags&command.Refused == 0 || what == "categories") {
				t.Errorf("%s has the %s\n got %s\nwant %s", row.Name, what, got[what], want)
			}
		}
		if row.Subcommands == nil && row.Flags&command.Refused == 0 {
			compareForms(t, sheaf, redis, row.Name)
		}
	}
}

func compareForms(t *testing.T, sheaf, redis *peertest.Client, name string) {
	allowed := documentedForms(redis, name, 3)
	for _, f := range documentedForms(sheaf, name, 1) {
		if slices.ContainsFunc(f, func(word string) bool { return slices.Contains(differences[name].words, word) }) {
			continue
		}
		if !slices.ContainsFunc(allowed, func(theirs form) bool { return slices.EqualFunc(f, theirs, agrees) }) {
			t.Errorf("Redis does not document %s %s", name, f)
		}
		ask := append([]string{"COMMAND", "GETKEYSANDFLAGS"}, f.call(name)...)
		if got, want := sheaf.Do(ask...).String(), adjusted(name, redis.Do(ask...).String()); got != want {
			t.Errorf("%s\n got %s\nwant %s", ask, got, want)
		}
	}
}

func TestNoCodeTestsACommandsName(t *testing.T) {
	test := regexp.MustCompile(`\.Name(?: [!=]=|,) "([a-z][a-z|_-]*)"`)
	files, _ := filepath.Glob("../*/*.go")
	if !slices.Contains(files, "../session/dispatch.go") {
		t.Fatal("the source is not where it was")
	}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range test.FindAllSubmatch(source, -1) {
			parent, _, _ := strings.Cut(string(match[1]), "|")
			if command.Table.Lookup([]byte(parent)) != nil && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s has %s, where the row should have a flag", file, match[0])
			}
		}
	}
}

package acl

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
)

var (
	testCommands = []Command{
		{"get", category.Read | category.String}, {"set", category.Write | category.String}, {"select", category.Connection},
		{"config", 0}, {"config|get", category.Admin}, {"config|set", category.Admin}, {"publish", category.PubSub},
	}
	editor = Editor{Catalog: NewCatalog(testCommands, []string{"module", "module|load"})}
)

func userOf(t *testing.T, rules string) *User {
	t.Helper()
	u, err := editor.New("u", strings.Fields(rules)...)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// callOf reads a command's name, then keys as r:name, w:name, rw:name or :name, and
// channels as &name or p&pattern.
func callOf(text string) *Call {
	words := strings.Fields(text)
	call := &Call{Command: slices.IndexFunc(testCommands, func(c Command) bool { return c.Name == words[0] })}
	for _, word := range words {
		call.Args = append(call.Args, []byte(word))
		if mode, name, ok := strings.Cut(word, ":"); ok {
			call.Keys = append(call.Keys, Key{[]byte(name), map[string]Mode{"r": Read, "w": Write, "rw": Read | Write}[mode]})
		} else if kind, name, ok := strings.Cut(word, "&"); ok {
			call.Channels, call.Patterns = append(call.Channels, []byte(name)), kind == "p"
		} else if word == "unnamed" {
			call.Unnamed = Read
		}
	}
	return call
}

func TestCheck(t *testing.T) {
	for _, c := range []struct{ rules, call, want string }{
		{"", "get r:a", "command"},
		{"+@string -set ~a*", "get r:ab", ""},
		{"+@string -set ~a*", "set w:ab", "command"},
		{"+get ~a*", "get r:Ab", "key Ab"},
		{"+@all %R~a", "set w:a", "key a"},
		{"+@all %W~a", "get :a", ""},
		{"+@all %R~a %W~a", "set rw:a", ""},
		{"+@all %R~a %W~a*", "set rw:a", "key a"},
		{"(+set %R~a) (+set %W~b)", "set r:a w:b", "key b"},
		{"+get ~a (+set ~b)", "set w:a", "key a"},
		{"+get %R~*", "get r: unnamed", ""},
		{"+get ~a %W~*", "get r:a unnamed", "key *"},
		{"+config -config|set", "config|get", ""},
		{"+config -config|set", "config|set", "command"},
		{"+select|A", "select a", ""},
		{"+select|a", "select b", "command"},
		{"+select|a -@connection", "select a", "command"},
		{"+@all -module +module|load &a*", "publish &ab", ""},
		{"+@all &a*", "publish p&ab*", "channel ab*"},
		{"+@all &a*", "publish p&a*", ""},
	} {
		v := userOf(t, c.rules).Check(callOf(c.call))
		if got := strings.TrimSpace(fmt.Sprintf("%v %s", v.Reason, v.Object)); got != c.want {
			t.Errorf("%q may %q: refused %q, want %q", c.rules, c.call, got, c.want)
		}
	}
}

// Files and other nodes get a user as text, so any edit must survive that. An edit must
// also leave the old user alone, which clients are reading.
func TestTextReadsBackAsTheSameUser(t *testing.T) {
	rules := append(strings.Fields(`on off nopass resetpass >a >b <a reset clearselectors skip-sanitize-payload
		~* %R~* %W~* %RW~* ~a %R~a %W~b ~ %R ~a) ~(a resetkeys &* &a &a) resetchannels ( ) (~b +get) (+@all)
		+@all -@all +get -get +@string -@read +config -config|set +config|get +select|a +select|a) -select +@connection`),
		"(~a) +get)", "+select|a b", "~a\nuser x", "~\xff", "+select|\xff", "~\u00a0", "")
	calls := []string{"get r:a", "set w:a", "set rw:b", "get r:a unnamed", "select a", "select b", "config|get", "config|set", "publish &a", "publish p&*"}
	behaviour := func(u *User) (all []any) {
		for _, call := range calls {
			reason := u.Check(callOf(call)).Reason
			if all = append(all, reason); u.Unrestricted && reason != Allowed {
				t.Fatalf("%s is unrestricted, but may not %s", u, call)
			}
		}
		return append(all, u.Unrestricted, u.Accepts([]byte("a")), u.Accepts([]byte("b")), u.describe())
	}
	random, u := rand.New(rand.NewPCG(1, 2)), userOf(t, "")
	for range 3000 {
		before := behaviour(u)
		next, err := Editor{editor.Catalog, random.IntN(2) == 0}.Edit(u, rules[random.IntN(len(rules))], rules[random.IntN(len(rules))])
		if !slices.Equal(behaviour(u), before) {
			t.Fatalf("an edit changed %s", u)
		}
		if err != nil {
			continue
		}
		u = next
		read, err := Editor{editor.Catalog, random.IntN(2) == 0}.Parse(Format([]*User{u}))
		if err != nil || len(read) != 1 || !slices.Equal(behaviour(read[0]), behaviour(u)) {
			t.Fatalf("%q came back as %q, %v", u, read, err)
		}
	}
}

var usersFile = flag.String("users", "testdata/users.acl", "a file that should read as the sample does")

func TestFile(t *testing.T) {
	want := "user default off sanitize-payload resetchannels -@all\n" +
		"user worker on sanitize-payload " + PasswordRule("sésame") + " ~queue:* resetchannels &done -@all +get +config|get (%R~Report:* resetchannels -@all +@read)\n" +
		"user admin on sanitize-payload " + PasswordRule("x") + " ~* &* +@all\n"
	content, err := os.ReadFile(*usersFile)
	if err != nil {
		t.Fatal(err)
	}
	clean := string(content)
	for _, text := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean),
		"# ours\n\n" + strings.NewReplacer(" ", " \t", "user", " USER", "+get", "+GET").Replace(clean),
	} {
		users, err := editor.Parse([]byte(text))
		if got := string(Format(users)); err != nil || got != want {
			t.Errorf("%q gave %s%v", text, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithoutTheirPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"user a\nuser a":                           "line 2: Duplicate user 'a'",
		"secret":                                   "line 1: it should start with the word user",
		"\xff\xfeu\x00s\x00":                       "not UTF-8",
		"user a +gett >secret":                     `rule "+gett": Unknown command`,
		"user a on >my secret":                     "word 3 after the name: Syntax error",
		"user a <secret":                           "word 1 after the name: The password you",
		"user a #secret":                           "The password hash must",
		"user a on (+get >secret":                  "word 2 after the name: Unmatched parenthesis",
		"user a ( >secret )":                       "word 1 after the name: Syntax error",
		"user a on # secret note":                  "comment",
		"user a >secret\u00a0on":                   "no-break space",
		"user a >s\xe9cret":                        "not UTF-8",
		"user a" + strings.Repeat(" ()", MaxRules): "A user may have",
	} {
		if users, err := editor.Parse([]byte(text)); users != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}

func TestADeletedAccountStaysDeleted(t *testing.T) {
	accounts := NewAccounts(editor.Catalog)
	accounts.Apply(Change{"u": userOf(t, "on >a +@all ~*")})
	old := accounts.Login("u", []byte("a"))
	if old == nil || accounts.Login("u", []byte("b")) != nil || accounts.Login("nobody", nil) != nil {
		t.Fatal("the wrong logins were accepted")
	}
	accounts.Apply(accounts.Replaced(nil))
	accounts.Apply(Change{"u": userOf(t, "on >b +@all ~*")})
	if !old.Deleted() || old.User().Check(callOf("get r:a")).Reason == Allowed || len(accounts.All()) != 2 {
		t.Errorf("the old account is %s, among %q", old.User(), accounts.All())
	}
}

func TestLog(t *testing.T) {
	var log Log
	start := time.Unix(1e9, 0)
	for second, object := range []string{"a", "b", "a", "c", "d"} {
		log.Add(Refusal{Object: object}, "", start.Add(time.Duration(second)*time.Second), 3)
	}
	log.Add(Refusal{Object: "d"}, "", start.Add(time.Hour), 4)
	var got []string
	for _, e := range log.Latest(9) {
		got = append(got, fmt.Sprint(e.ID, e.Object, e.Count))
	}
	if want := []string{"4d1", "3d1", "2c1", "0a2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

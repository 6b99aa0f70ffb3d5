package store_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// A step of testdata/conversations.txt, whose head explains them.
var stepPattern = regexp.MustCompile(`^(?:([2-3]): )?([~?] )?(.*?) ?(?:<(\d))?$`)

var number = regexp.MustCompile(`\d+`)

// conversations returns the steps of each, after its title.
func conversations(t *testing.T) (all [][]string) {
	text, err := os.ReadFile("testdata/conversations.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, conversation := range strings.Split(string(text), "\n\n")[1:] {
		all = append(all, strings.Split(strings.TrimSpace(conversation), "\n"))
	}
	return all
}

// These are the commands about connections and the server, which random commands do not reach.
func TestConversationsMatchRedis(t *testing.T) {
	for _, protocol := range []string{"2", "3"} {
		connect := startTwins(t, "dir", t.TempDir())
		for _, steps := range conversations(t) {
			var clients [3]twins
			var sheafIDs, redisIDs []string
			for i := range clients {
				clients[i] = connect()
				clients[i].do("HELLO", protocol)
				got, want := clients[i].do("CLIENT", "ID")
				name := "$" + strconv.Itoa(i+1)
				sheafIDs, redisIDs = append(sheafIDs, name, got.Text), append(redisIDs, name, want.Text)
			}
			clients[0].do("FLUSHALL")
			for _, step := range steps[1:] {
				parts := stepPattern.FindStringSubmatch(step)
				client := clients[0]
				if parts[1] != "" {
					client = clients[parts[1][0]-'1']
				}
				line, count := parts[3], 1
				if parts[4] != "" {
					count = int(parts[4][0] - '0')
				}
				got := converse(client.sheaf, strings.NewReplacer(sheafIDs...).Replace(line), count)
				want := converse(client.redis, strings.NewReplacer(redisIDs...).Replace(line), count)
				switch parts[2] {
				case "~ ":
					got, want = number.ReplaceAllString(got, "0"), number.ReplaceAllString(want, "0")
				case "? ":
					got, want = got[:1], want[:1]
				}
				if got != want {
					t.Errorf("RESP%s, %s: %s\nSheaf: %.600s\nRedis: %.600s", protocol, steps[0], step, got, want)
				}
			}
			for _, client := range clients {
				client.sheaf.Conn.Close()
				client.redis.Conn.Close()
			}
		}
	}
}

var address = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func converse(c *peertest.Client, line string, replies int) string {
	if line != "" {
		c.Write([]byte(line + "\r\n"))
	}
	var heard strings.Builder
	for range replies {
		reply, err := c.TryReceive()
		if err != nil {
			return heard.String() + "(closed)"
		}
		heard.WriteString(string(reply.Type) + " " + address.ReplaceAllString(reply.String(), "ADDR") + "; ")
	}
	return heard.String()
}

// comparedElsewhere matches the commands whose comparison with Redis is a test of its own.
var comparedElsewhere = regexp.MustCompile(`^(acl|cluster|command|sentinel|sync)\b`)

func TestEveryCommandOfRedisIsComparedWithIt(t *testing.T) {
	reached := map[int]bool{}
	reach := func(args [][]byte) {
		if len(args) > 0 {
			if row, err := command.Table.Resolve(args); err == nil {
				reached[row.ID] = true
			}
		}
	}
	for _, steps := range conversations(t) {
		for _, step := range steps[1:] {
			args, _ := resp.SplitLine([]byte(stepPattern.FindStringSubmatch(step)[3]))
			reach(args)
		}
	}
	for r, i := cmdgen.New(0), 0; i < 30_000; i++ {
		words, _ := r.Next(cmdgen.Unpredictable | cmdgen.SheafOnly)
		var args [][]byte
		for _, word := range words {
			args = append(args, []byte(word))
		}
		reach(args)
	}
	for _, row := range command.Table.Rows() {
		ownText := len(row.Subcommands) > 0 && row.Arity != -1 || strings.HasSuffix(row.Name, "|help")
		if !reached[row.ID] && row.Flags&(session.Extension|session.Refused) == 0 && !ownText && !comparedElsewhere.MatchString(row.Name) {
			t.Errorf("%s needs a template in cmdgen, or a step in testdata/conversations.txt", row.Title())
		}
	}
}

package console

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func idOf(key string) string { return keyIDs.EncodeToString([]byte(key)) }

func pageOf(key, part string) string { return "/api/key?key=" + idOf(key) + "&part=" + part }

// rows follows a part of a key from its first page to its last.
func (f fixture) rows(path string) (rows []row) {
	f.t.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		var page pager
		if f.decode(path+"&cursor="+cursor, &page); len(page.Rows) == 0 && cursor != "" || len(page.Rows) > 2*pageRows {
			f.t.Fatalf("%s has a page of %d rows", path, len(page.Rows))
		}
		rows, cursor = append(rows, page.Rows...), page.Next
	}
	return rows
}

func TestPagesCoverEveryElementOnce(t *testing.T) {
	f := start(t)
	client := f.Client()
	for _, size := range []int{1, pageRows, 6 * pageRows} {
		var want, pairs []string
		for i := range size {
			want = append(want, fmt.Sprint(i, strings.Repeat("x", 100)))
			pairs = append(pairs, fmt.Sprint(i), want[i])
		}
		client.Do("FLUSHALL")
		client.Do(slices.Concat([]string{"RPUSH", "ready"}, want)...)
		client.Do(slices.Concat([]string{"RPUSH", "leased"}, want)...)
		client.Do("LLEASE", "1", "leased", "LEFT", "900000", "COUNT", "1000")
		client.Do(slices.Concat([]string{"LSCHEDULE", "scheduled", "LEFT", "PX", "900000"}, want)...)
		client.Do(slices.Concat([]string{"SADD", "members"}, want)...)
		client.Do(slices.Concat([]string{"HSET", "fields"}, pairs)...)
		client.Do(slices.Concat([]string{"ZADD", "scores"}, pairs)...)
		client.Do(slices.Concat([]string{"XADD", "entries", "*"}, pairs[:size/2*2])...)
		for pair := range slices.Chunk(pairs[size/2*2:], 2) {
			client.Do("XADD", "entries", "*", pair[0], pair[1])
		}
		slices.Sort(want)
		for _, part := range []string{"ready", "leased", "scheduled", "members", "fields", "scores", "entries"} {
			var got []string
			for _, r := range f.rows(pageOf(part, part)) {
				got = append(got, r.Cells[len(r.Cells)-1].Text)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s has %d rows for %d elements", part, len(got), size)
			}
		}
	}
}

func TestLongValuesComeWholeInPieces(t *testing.T) {
	f := start(t)
	long := "\x80" + strings.Repeat("日本\xff\n", 70_000)
	f.Client().Do("SET", "string", long)
	f.Client().Do("RPUSH", "list", "short", long)
	var text string
	for _, r := range f.rows(pageOf("string", "")) {
		text += r.Cells[0].Text
	}
	if text != escaped(long) {
		t.Error("the string's pages do not add up to it")
	}
	cell := f.rows(pageOf("list", ""))[1].Cells[0]
	f.Play(`LPOP list => "short"`)
	path := "/api/element?key=" + idOf("list") + "&digest=" + cell.Digest
	for text = cell.Text; cell.To < cell.SizeBytes; text += cell.Text {
		f.decode(path+"&from="+strconv.Itoa(cell.To), &cell)
	}
	if text != escaped(long) {
		t.Error("the element's pieces do not add up to it")
	}
	f.Play(`LSET list 0 another => +OK`)
	if status, _ := f.get(path); status != http.StatusGone {
		t.Errorf("an element that has gone gave %d", status)
	}
}

func TestJSONIsLaidOutAsWritten(t *testing.T) {
	deep := strings.Repeat("[", maxJSONDepth+1) + strings.Repeat("]", maxJSONDepth+1)
	for raw, want := range map[string]string{
		`{"z":12345678901234567890,"a":["\"["]}`: "{\n  \"z\": 12345678901234567890,\n  \"a\": [\n    \"\\\"[\"\n  ]\n}",
		"[\"\u202e\"]":                           "[\n  \"\\u202e\"\n]",
		`12`:                                     "", `"[]"`: "", `{"a":`: "", "[\"\xff\"]": "", deep: "",
	} {
		if got := laidOut([]byte(raw)); got != want {
			t.Errorf("%q gave %q", raw, got)
		}
	}
}

func TestAShownNameFindsItsKey(t *testing.T) {
	f := start(t)
	names := []string{"a[1]*?", `back\slash\n`, "\u202e\U000e0001é", `"quoted' `, strings.Repeat("\xff", maxShownBytes), strings.Repeat("[日", 100)}
	for b := range 256 {
		names = append(names, string([]byte{'k', byte(b), '1'}))
	}
	client := f.Client()
	for _, name := range names {
		client.Do("SET", name, "")
	}
	for _, name := range names {
		var page searchPage[keyRow]
		if f.decode("/api/keys?match="+url.QueryEscape(shown(name)), &page); len(page.Rows) == 0 || *page.Rows[0].ID != idOf(name) {
			t.Errorf("%s found %d keys, and not itself first", shown(name), len(page.Rows))
		}
	}
	for pattern, want := range map[string]string{`k\x2a*`: "k*1", `k\**`: "k*1", `?\n?`: "k\n1", `\u202e*`: names[2]} {
		var page searchPage[keyRow]
		if f.decode("/api/keys?match="+url.QueryEscape(pattern), &page); len(page.Rows) != 1 || *page.Rows[0].ID != idOf(want) {
			t.Errorf("%s found %+v", pattern, page.Rows)
		}
	}
}

func TestLeasesSortByTries(t *testing.T) {
	f := start(t)
	client := f.Client()
	for i := range 120 {
		client.Do("RPUSH", "jobs", "job")
		for range i % 4 {
			client.Do("LNACK", "jobs", "0", f.lease("jobs"))
		}
		f.lease("jobs")
	}
	rows := f.rows(pageOf("jobs", "leased") + "&order=tries")
	if len(rows) != 120 || rows[0].Tries != 4 || !slices.IsSortedFunc(rows, func(a, b row) int { return int(b.Tries - a.Tries) }) {
		t.Errorf("there are %d rows, or they are out of order", len(rows))
	}
}

// lease takes a list's next job, and returns its receipt.
func (f fixture) lease(key string, options ...string) string {
	return f.Client().Do(append([]string{"LLEASE", "1", key, "LEFT", "900000000"}, options...)...).Items[1].Items[0].Items[0].Text
}

func TestAQueueFindsItsDeadLetters(t *testing.T) {
	f := start(t)
	client := f.Client()
	for i := range 120 {
		queue := []string{"mail", "other"}[i%2]
		client.Do("RPUSH", queue, fmt.Sprint("job", i))
		client.Do("LBURY", queue, "REASON", "no such user", f.lease(queue, "DEADLOG", "graveyard", "5"))
	}
	f.awaitOverview("graveyard") // no lease is left to name it
	rows := f.rows(pageOf("mail", "dead"))
	if len(rows) != 60 || rows[0].Cells[0].Text != "job118" || rows[0].Cells[1].Text != "no such user" || rows[0].Tries != 1 {
		t.Errorf("the queue has %d: %+v", len(rows), rows[:min(len(rows), 1)])
	}
	if rows := f.rows(pageOf("graveyard", "dead")); len(rows) != 120 {
		t.Errorf("the stream has %d", len(rows))
	}
}

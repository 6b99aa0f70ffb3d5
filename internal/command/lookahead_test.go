package command_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestPipelinedMembershipSeesTheWritesAmongIt(t *testing.T) {
	c := storetest.New(t).Client()
	const size, asked = 1000, 4
	fill := []string{"SADD", "seen"}
	for i := range size {
		fill = append(fill, "user:"+strconv.Itoa(i))
	}
	c.Do(fill...)

	random := rand.New(rand.NewPCG(1, 2))
	var batch resp.Writer
	var want []string
	var gone [asked]bool
	for range 2000 {
		i := random.IntN(asked)
		verb, hit := "SISMEMBER", !gone[i]
		switch random.IntN(8) {
		case 0:
			verb, hit, gone[i] = "SADD", gone[i], false
		case 1:
			verb, gone[i] = "SREM", true
		}
		batch.Strings(verb, "seen", fill[2+i])
		want = append(want, map[bool]string{false: ":0", true: ":1"}[hit])
	}
	c.Write(batch.Buf)
	wantAll(t, c, want...)
}

func TestPipelinedIndexingSeesTheWritesAmongIt(t *testing.T) {
	c := storetest.New(t).Client()
	random := rand.New(rand.NewPCG(1, 2))
	element := func() string { return "job:" + strings.Repeat(strconv.Itoa(random.IntN(1000)), random.IntN(100)) }
	model := make([]string, 10_000)
	for i := range model {
		model[i] = element()
	}
	c.Do(append([]string{"RPUSH", "log"}, model...)...)

	var batch resp.Writer
	var want []string
	for range 3000 {
		i := 5000 + random.IntN(4)*random.IntN(1000)
		switch index := strconv.Itoa(i - random.IntN(2)*len(model)); random.IntN(30) {
		case 0:
			model[i] = element()
			batch.Strings("LSET", "log", index, model[i])
			want = append(want, "+OK")
		case 1:
			batch.Strings("LPOP", "log")
			want, model = append(want, strconv.Quote(model[0])), model[1:]
		case 2:
			batch.Strings("LINDEX", "log", "x")
			want = append(want, "-ERR value is not an integer or out of range")
		case 3:
			batch.Strings("LRANGE", "log", index, index)
			want = append(want, "["+strconv.Quote(model[i])+"]")
		default:
			batch.Strings("LINDEX", "log", index)
			want = append(want, strconv.Quote(model[i]))
		}
	}
	c.Write(batch.Buf)
	wantAll(t, c, want...)
}

package command_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/storetest"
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

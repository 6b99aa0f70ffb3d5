package stdlib

import (
	"time"

	"github.com/sheafdb/sheaf/internal/lua"
)

// openOS gives os.clock the time that has passed, rather than the processor time
// of the process, which other goroutines would inflate.
func openOS(s *lua.State) {
	opened := time.Now()
	s.NewLibrary("os", lua.Members{
		"clock": func(s *lua.State) int { return s.Return(lua.Number(time.Since(opened).Seconds())) },
	})
}

package resp

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// parseAll feeds input to a parser stepBytes at a time, and shows what comes out.
func parseAll(p *Parser, input []byte, stepBytes int) (results []string) {
	for start, end := 0, 0; end < len(input); {
		end = min(end+stepBytes, len(input))
		for {
			commands, n, err := p.NextBatch(input[start:end], 3)
			if err != nil {
				return append(results, err.Error())
			}
			if start += n; n == 0 {
				break
			}
			for _, args := range commands {
				results = append(results, fmt.Sprintf("%q", args))
			}
		}
	}
	return results
}

var hundred = strings.Repeat("x", 100)

var frames = map[string]string{
	"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n":           `["ECHO" ""]`,
	"*1\r\n$4\r\na\r\nb\r\nPING\r\n":           `["a\r\nb"] ["PING"]`,
	"*-1\r\n*0\r\n\r\n\n":                      ``,
	"*1\r\n$1\r\na\r\n*1\r\n$1\r\nb\r\n*x\r\n": `["a"] ["b"] ERR Protocol error: invalid multibulk length`,
	`set "a b\x41\n" 'it\'s\n'` + "\n":         `["set" "a bA\n" "it's\\n"]`,
	"*2147483647\r\n$536870912\r\npart":        ``,
	"*2147483648\r\n":                          "ERR Protocol error: invalid multibulk length",
	"*01\r\n":                                  "ERR Protocol error: invalid multibulk length",
	"*1\r\n$536870913\r\n":                     "ERR Protocol error: invalid bulk length",
	"*1\r\n$01\r\na\r\n":                       "ERR Protocol error: invalid bulk length",
	"*1\r\n$100\r\n" + hundred + "\r\n*0\r\n*1\r\n$10\r\n0123456789\r\n": `["` + hundred + `"] ["0123456789"]`,
	"*1\r\n$-1\r\n":                        "ERR Protocol error: invalid bulk length",
	"*1\r\n:1\r\n":                         "ERR Protocol error: expected '$', got ':'",
	"*1\r\n$1\r\nabc\r\n":                  "ERR Protocol error: invalid CRLF in request",
	"get \"a\"b\r\n":                       "ERR Protocol error: unbalanced quotes in request",
	strings.Repeat("a", 70_000):            "ERR Protocol error: too big inline request",
	"*" + strings.Repeat("1", 70_000):      "ERR Protocol error: too big mbulk count string",
	"*1\r\n$" + strings.Repeat("1", 70000): "ERR Protocol error: too big bulk count string",
}

func TestParser(t *testing.T) {
	for input, want := range frames {
		for _, stepBytes := range []int{1 + len(input)/100, len(input)} {
			if got := strings.Join(parseAll(&Parser{MaxBulkBytes: 512 << 20}, []byte(input), stepBytes), " "); got != want {
				t.Errorf("%.40q by %d: got %s, want %s", input, stepBytes, got, want)
			}
		}
	}
}

func TestGuestsSendOnlySmallFrames(t *testing.T) {
	for input, want := range map[string]string{"*11\r\n": "multibulk length", "*1\r\n$16385\r\n": "bulk length"} {
		_, _, err := (&Parser{MaxBulkBytes: 1 << 20, Guest: true}).Next([]byte(input))
		if err != Error("ERR Protocol error: unauthenticated "+want) { //nolint:errorlint // the exact text is the point
			t.Errorf("%q: %v", input, err)
		}
	}
}

func TestDeclaredSizesAllocateNothing(t *testing.T) {
	input := []byte("*2000000000\r\n$500000000\r\nabc")
	if n := testing.AllocsPerRun(10, func() { _, _, _ = (&Parser{MaxBulkBytes: 1 << 30}).Next(input) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParser(f *testing.F) {
	for input := range frames {
		f.Add([]byte(input[:min(len(input), 100)]), uint8(1))
	}
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		input = input[:min(len(input), MaxLineBytes)]
		whole := parseAll(&Parser{MaxBulkBytes: 1 << 20}, input, len(input))
		if pieces := parseAll(&Parser{MaxBulkBytes: 1 << 20}, input, 1+int(step)); !slices.Equal(whole, pieces) {
			t.Fatalf("whole: %q; in pieces: %q", whole, pieces)
		}
		if words, ok := SplitLine(AppendQuoted(nil, input)); !ok || len(words) != 1 || !bytes.Equal(words[0], input) {
			t.Fatalf("quoted and split, it is %q", words)
		}
		_, _ = ReadReply(bufio.NewReader(bytes.NewReader(input))) // must not panic
	})
}

func TestNumbers(t *testing.T) {
	for text, valid := range map[string]bool{
		"0": true, "-9223372036854775808": true, "9223372036854775807": true,
		"9223372036854775808": false, "-9223372036854775809": false, "18446744073709551617": false,
		"-0": false, "01": false, "+1": false, "": false, "-": false, "1 ": false,
	} {
		if n, ok := ParseInt([]byte(text)); ok != valid || ok && fmt.Sprint(n) != text {
			t.Errorf("ParseInt(%q) = %d, %v", text, n, ok)
		}
	}
	for text, valid := range map[string]bool{
		"1e3": true, "-inf": true, ".5": true, "0x10": true, "0e9": true,
		"nan": false, "1e999": false, "1e-999": false, "1_0": false, " 1": false, "": false,
	} {
		if _, ok := ParseFloat([]byte(text)); ok != valid {
			t.Errorf("ParseFloat(%q) gives %v", text, ok)
		}
	}
	for f, want := range map[float64]string{1.5: "1.5", 1e15: "1000000000000000", 1e30: "1e+30", 1.25e-9: "1.25e-9", math.Inf(-1): "-inf"} {
		if got := string(AppendFloat(nil, f)); got != want {
			t.Errorf("AppendFloat(%v) = %s", f, got)
		}
	}
}

func TestWriterSpeaksBothVersions(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*2\r\n$-1\r\n*-1\r\n*1\r\n$3\r\n1.5\r\n:1\r\n$2\r\nhi\r\n-ERR a  +OK\r\n:-100\r\n",
		true:  "%1\r\n_\r\n_\r\n~1\r\n,1.5\r\n#t\r\n=6\r\ntxt:hi\r\n-ERR a  +OK\r\n:-100\r\n",
	} {
		w := Writer{RESP3: resp3}
		w.Map(1)
		w.Null()
		w.NullArray()
		w.Set(1)
		w.Float(1.5)
		w.Bool(true)
		w.Verbatim("txt", "hi")
		w.Error("ERR a\r\n+OK")
		w.Int(-100)
		if string(w.Buf) != want {
			t.Errorf("RESP3 %v: %q", resp3, w.Buf)
		}
	}
}

func TestAShortLengthIsReadOnlyAsWritten(t *testing.T) {
	const alphabet = "0159/:-+ \r\n$\x00\xb1"
	for i := range len(alphabet) * len(alphabet) {
		for _, digits := range []string{string(alphabet[i%len(alphabet)]), string([]byte{alphabet[i%len(alphabet)], alphabet[i/len(alphabet)]})} {
			for size := range 100 {
				input := fmt.Appendf(nil, "*1\r\n$%s\r\n%s\r\nmore", digits, bytes.Repeat([]byte("x"), size))
				if taken := new(Parser).quick(input, 1); (taken > 0) != (digits == strconv.Itoa(size)) {
					t.Fatalf("%d bytes of %q were taken", taken, input)
				}
			}
		}
	}
}

func TestTheQuickWayTakesOnlyWhatTheOtherWouldAndAsItWould(t *testing.T) {
	var w Writer
	w.Strings("LPUSH", "", hundred[:42])
	w.Strings(hundred+"0123456789", "x")
	for at := range w.Buf {
		for _, b := range []byte("019:/$*\r\n\x00") {
			input := bytes.Clone(w.Buf)
			input[at] = b
			for _, input := range [][]byte{input, input[:at+1]} {
				quick, slow := new(Parser), &Parser{MaxBulkBytes: 1 << 20}
				left := input[:quick.quick(input, 16)]
				for _, args := range quick.commands {
					want, n, err := slow.Next(left)
					if left = left[n:]; n == 0 || !slices.EqualFunc(args, want, bytes.Equal) {
						t.Fatalf("%q was read as %q, not %q, %v", input, args, want, err)
					}
				}
				if len(left) > 0 || bytes.Equal(input, w.Buf) && len(quick.commands) != 2 {
					t.Fatalf("%q was read as %q", input, quick.commands)
				}
			}
		}
	}
}

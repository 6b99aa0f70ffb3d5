package rdb

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// describe reads a value into one line.
func describe(v *Value) (string, error) {
	words := []string{v.Kind.String()}
	id := func(id StreamID) string { return fmt.Sprintf("%d-%d", id.MS, id.Seq) }
	err := v.Read(func(b *Batch) error {
		if v.Kind == value.Stream {
			words = append(words, id(b.ID))
		}
		for i, item := range b.Items {
			if words = append(words, string(item)); v.Kind == value.ZSet {
				words[len(words)-1] += fmt.Sprint("=", b.Scores[i])
			}
			if i%2 == 1 && len(b.Deadlines) > 0 && b.Deadlines[i/2] != 0 {
				words = append(words, "until", fmt.Sprint(b.Deadlines[i/2]))
			}
		}
		return nil
	})
	if s := v.Stream; v.Kind == value.Stream && v.err == nil {
		words = append(words, "last", id(s.LastID), "deleted", id(s.MaxDeletedID), "added", fmt.Sprint(s.EntriesAdded))
		for _, g := range s.Groups {
			words = append(words, "group", string(g.Name), id(g.LastID), "read", fmt.Sprint(g.EntriesRead))
			for _, p := range g.Pending {
				if p.Consumer != NoConsumer {
					words = append(words, fmt.Sprintf("%s:%s@%dx%d", g.Consumers[p.Consumer].Name, id(p.ID), p.DeliveredMS, p.Deliveries))
				}
			}
			for _, i := range g.Released {
				words = append(words, "released", fmt.Sprintf("%sx%d", id(g.Pending[i].ID), g.Pending[i].Deliveries))
			}
		}
		for _, p := range s.Idempotence.Producers {
			for _, token := range p.Tokens {
				words = append(words, "token", string(p.Name), string(token.Text), id(token.Entry))
			}
		}
	}
	if unsupported, ok := errors.AsType[*Unsupported](err); ok {
		if !unsupported.Partial {
			return "refused: " + unsupported.What, nil
		}
		words, err = append(words, "without", unsupported.What), nil
	}
	return strings.Join(words, " "), err
}

func describePayload(payload []byte) (string, error) {
	p, err := OpenPayload(payload)
	if err != nil {
		return "", err
	}
	return describe(&p.Value)
}

func describeRecords(r *Reader) (lines []string, err error) {
	for {
		rec, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, err
		case rec.Library != nil:
			lines = append(lines, "library "+string(rec.Library))
		default:
			text, err := describe(&rec.Value)
			if err != nil {
				return nil, err
			}
			lines = append(lines, fmt.Sprintf("%d %s %d %s", rec.DB, rec.Key, rec.ExpireAtMS, text))
		}
	}
}

func describeFile(in io.Reader) ([]string, error) {
	r, err := NewReader(in)
	if err != nil {
		return nil, err
	}
	return describeRecords(r)
}

// sample is a value as a real server wrote it.
type sample struct {
	origin, want string
	body         []byte // the payload without its footer
	version      uint16
}

func samples(t testing.TB) (all []sample) {
	content, err := os.ReadFile("testdata/payloads.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, paragraph := range strings.Split(string(content), "\n\n")[1:] {
		lines := strings.Split(paragraph, "\n")
		payload, err := hex.DecodeString(lines[1])
		if err != nil {
			t.Fatal(err)
		}
		end := len(payload) - footerBytes
		s := sample{lines[0], lines[2], payload[:end], binary.LittleEndian.Uint16(payload[end:])}
		if !bytes.Equal(seal(s.body, s.version), payload) {
			t.Fatalf("%s: the checksum differs from the server's", s.origin)
		}
		all = append(all, s)
	}
	return all
}

func seal(body []byte, version uint16) []byte {
	payload := binary.LittleEndian.AppendUint16(bytes.Clone(body), version)
	return binary.LittleEndian.AppendUint64(payload, checksum(0, payload))
}

// noChecksum ends a file of a server that has checksums off.
const noChecksum = "\xff\x00\x00\x00\x00\x00\x00\x00\x00"

// file returns a file in which the sample is the key k, and a string follows it.
func (s sample) file() []byte {
	header := fmt.Sprintf("REDIS%04d", s.version)
	if s.version == ValkeyVersion {
		header = "VALKEY080"
	}
	return fmt.Appendf(nil, "%s%s\x01k%s\x00\x01z\x01v"+noChecksum, header, s.body[:1], s.body[1:])
}

func TestSamples(t *testing.T) {
	for _, s := range samples(t) {
		if got, err := describePayload(seal(s.body, s.version)); got != s.want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", s.origin, got, err, s.want)
		}
		got, err := describeFile(iotest.OneByteReader(bytes.NewReader(s.file())))
		if want := []string{"0 k 0 " + s.want, "0 z 0 string v"}; !slices.Equal(got, want) {
			t.Errorf("%s, in a file:\n got %q, %v\nwant %q", s.origin, got, err, want)
		}
		for n := range s.body {
			if got, err := describePayload(seal(s.body[:n], s.version)); err == nil {
				t.Errorf("%s: its first %d bytes read as %s", s.origin, n, got)
			}
		}
	}
}

func TestRareRecords(t *testing.T) {
	for file, want := range map[string]string{
		"REDIS0003\xfd\x02\x00\x00\x00\x03\x01k\x02\x01a\x031.5\x01b\xfe\xff":            "0 k 2000 zset a=1.5 b=+Inf",
		"REDIS0003\x09\x01k\x09\x01\x01a\x01\x02b..\xff\xff":                             "0 k 0 hash a b",
		"REDIS0012\xf4\x01\x02\x03\xfb\x01\x00\xf8\x05\xf9\xff\x00\x00\x00" + noChecksum: "0  0 string ",
		"REDIS0011\x12\x01k\x01\x01\x03big" + noChecksum:                                 "0 k 0 list big",
		"REDIS0013\xf3\x01abcd\x02\x07\x00\x00\x01k\x01v" + noChecksum:                   "0 k 0 string v without what a module has attached to a key",
		"REDIS0009\xf7\x00\x02\x01\x05\x01x\x00" + noChecksum:                            "0  0 refused: the data of the module type AAAAAAAAA",
		"REDIS0015" + noChecksum:                                                         "reads up to REDIS0014",
		"VALKEY081" + noChecksum:                                                         "reads up to REDIS0014",
		"VALKEY080\xf3":                                                                  "cluster slot",
		"VALKEY080\x18\x01k":                                                             "type 24 is unknown",
		"REDIS0011\xff\x01\x00\x00\x00\x00\x00\x00\x00":                                  "checksum is wrong",
		"REDIS0011\x05\x01k\x01\x01a\xff\xff\xff\xff\xff\xff\xff\xff":                    "not a number",
		"REDIS0011": "ends too early",
		"":          "not an RDB file",
	} {
		lines, err := describeFile(strings.NewReader(file))
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(lines, "\n") != want {
			t.Errorf("%q: got %q, %v; want %q", file, lines, err, want)
		}
	}
}

func TestWrittenFileReadsBack(t *testing.T) {
	long := strings.Repeat("x", 2*windowBytes)
	for _, version := range []int{OldVersion, Version, FieldExpiryVersion, NewestVersion, ValkeyVersion} {
		var file bytes.Buffer
		w := NewWriter(&file, version)
		w.Library([]byte("code"))
		w.Key(0, []byte("s"), 1234)
		w.String([]byte(long))
		w.Key(70, []byte("z"), 0)
		w.Collection(value.ZSet, 1)
		w.Item(nil)
		w.Score(math.Inf(-1))
		want := []string{"library code", "0 s 1234 string " + long, "70 z 0 zset =-Inf", "70 l 0 list", "70 x 0 stream"}
		w.Key(70, []byte("l"), 0)
		w.Collection(value.List, 2000)
		for i := range 2000 {
			w.Item(fmt.Append(nil, i))
			want[3] += fmt.Sprint(" ", i)
		}

		// A value of 16,378 bytes makes the cell whose size the versions spell apart.
		sizes := append(make([]int, 250), 63, 64, 126, 4095, 4096, 16377, 16378, 16379)
		entry := func(i int) [][]byte { return [][]byte{{'a' + byte(i%3/2)}, []byte(long[:sizes[i]])} }
		w.Key(70, []byte("x"), 0)
		w.Stream(func(yield func(StreamID, [][]byte) bool) {
			for i := 0; i < len(sizes) && yield(StreamID{uint64(i) << 50, uint64(999 - i)}, entry(i)); i++ {
			}
		}, StreamState{LastID: StreamID{1 << 63, 0}, MaxDeletedID: StreamID{5, 5}, EntriesAdded: 300, Groups: []Group{{
			Name: []byte("g"), EntriesRead: -1, Consumers: []Consumer{{Name: []byte("idle")}, {Name: []byte("c")}},
			Pending: []Pending{{StreamID{5, 5}, 1, 6, 7}, {StreamID{5, 6}, NoConsumer, 0, 8}}, Released: []int{1},
		}}, Idempotence: Idempotence{Producers: []Producer{{[]byte("p"), []Token{{[]byte("t"), StreamID{5, 5}}}}}}})
		for i := range sizes {
			want[4] += fmt.Sprintf(" %d-%d %s", i<<50, 999-i, bytes.Join(entry(i), []byte(" ")))
		}
		want[4] += " last 9223372036854775808-0 deleted 5-5 added 300 group g 0-0 read -1 c:5-5@6x7"
		if version == NewestVersion {
			want[4] += " released 5-6x8 token p t 5-5"
		} else {
			want[4] += " :5-6@0x8"
		}
		if version >= FieldExpiryVersion {
			w.Key(70, []byte("h"), 0)
			w.ExpiringHash(3, 1000)
			for _, deadline := range []int64{1 << 40, 0, 1000} {
				w.ExpiringField([]byte("f"), []byte("v"), deadline)
			}
			want = append(want, "70 h 0 hash f v until 1099511627776 f v f v until 1000")
		}

		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if got, err := describeFile(&file); !slices.Equal(got, want) {
			t.Errorf("version %d: got %.300q, %v", version, got, err)
		}
	}
}

func TestLibraryPayload(t *testing.T) {
	want := [][]byte{[]byte("one"), []byte("two")}
	payload := DumpLibraries(want)
	if got, err := RestoreLibraries(payload); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := RestoreLibraries(payload[1:]); !errors.Is(err, ErrFooter) {
		t.Errorf("a damaged payload gave %v", err)
	}
	if _, err := RestoreLibraries(NewPayload(func(w *Writer) { w.String(nil) })); err == nil {
		t.Error("a string was taken for a library")
	}
}

func TestDeclaredSizesAllocateNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, body := range []string{
		"\x00\x80\x1f\xff\xff\xff", "\x00\xc3\x02\x80\x1f\xff\xff\xff\x00a", "\x01\x81\xff\xff\xff\xff\xff\xff\xff\xff\x00",
		"\x0b\x0a\x02\x00\x00\x00\xff\xff\xff\x7f\x00\x00", "\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x7f\xff\xff\xff",
	} {
		s := sample{body: []byte(body), version: Version}
		_, payloadErr := describePayload(seal(s.body, Version))
		if _, fileErr := describeFile(bytes.NewReader(s.file())); payloadErr == nil || fileErr == nil {
			t.Errorf("%q gave %v and %v", body, payloadErr, fileErr)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 16*windowBytes {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestStreamCannotExpandWithoutBound(t *testing.T) {
	entry := [][]byte{make([]byte, 1<<16), nil}
	var node nodeBuilder
	node.start(StreamID{}, entry)
	for i := range uint64(5000) {
		node.add(StreamID{1, i}, entry)
	}
	p, err := OpenPayload(NewPayload(func(w *Writer) {
		w.begin(typeStreamActive)
		w.length(1)
		node.writeTo(w)
	}))
	if err == nil {
		err = p.Read(func(*Batch) error { return nil })
	}
	if err == nil || !strings.Contains(err.Error(), "expands") {
		t.Fatalf("got %v", err)
	}
}

func TestStreamCannotGatherFieldsWithoutBound(t *testing.T) {
	var node listpackBuilder
	node.reset()
	for _, n := range []int64{1, 0, 1 << 24} { // entries, deleted entries, shared fields
		node.number(n)
	}
	_, err := describePayload(NewPayload(func(w *Writer) {
		w.begin(typeStreamActive)
		w.length(1)
		w.Item(appendRawID(nil, StreamID{}))
		w.Item(node.finish())
	}))
	if !errors.Is(err, errStreamSize) {
		t.Fatalf("got %v", err)
	}
}

func describeLog(in io.Reader) (string, error) {
	log, err := NewLogReader(in)
	var lines []string
	if err == nil && log.Preamble != nil {
		lines, err = describeRecords(log.Preamble)
	}
	for err == nil {
		var commands [][][]byte
		if commands, err = log.Next(); err == nil {
			lines = append(lines, fmt.Sprintf("%s", commands))
		}
	}
	return strings.Join(lines, ""), err
}

const sampleLog = "#TS:1\r\n*1\r\n$1\r\na\r\n*1\r\n$5\r\nMULTI\r\n*2\r\n$1\r\nb\r\n$0\r\n\r\n*1\r\n$1\r\nc\r\n*1\r\n$4\r\nexec\r\n"

func TestLog(t *testing.T) {
	const preamble = "REDIS0009\x00\x01k\x01v" + noChecksum
	if got, err := describeLog(iotest.OneByteReader(strings.NewReader(preamble + sampleLog))); got != "0 k 0 string v[[a]][[b ] [c]]" || !errors.Is(err, io.EOF) {
		t.Errorf("got %s, %v", got, err)
	}
	afterFirst := strings.Index(sampleLog, "*1\r\n$5")
	for n := afterFirst + 1; n < len(sampleLog); n++ {
		if got, err := describeLog(strings.NewReader(sampleLog[:n])); got != "[[a]]" || !errors.Is(err, ErrTruncated) {
			t.Errorf("cut at %d: got %s, %v", n, got, err)
		}
	}
	for _, damage := range []string{"\x00\x00", "set a b\r\n", "*0\r\n", "*1\r\n:1\r\n"} {
		if _, err := describeLog(strings.NewReader(damage + sampleLog)); errors.Is(err, io.EOF) || errors.Is(err, ErrTruncated) {
			t.Errorf("%q gave %v", damage, err)
		}
	}
}

func TestManifest(t *testing.T) {
	got, err := ParseManifest([]byte("# note\nfile i1 seq 1 type i startoffset 0\r\n\nfile old seq 1 type h\ntype b file \"a b\" seq 2\nfile i2 seq 2 type i"))
	if want := []string{"a b", "i1", "i2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "file ../x seq 1 type b", "file .. seq 1 type b", "seq 1 type b", "file a type b\nfile b type b", "file a type x"} {
		if got, err := ParseManifest([]byte(bad)); err == nil {
			t.Errorf("%q gave %q", bad, got)
		}
	}
}

// FuzzReader also covers append-only files, which may begin with any RDB file.
func FuzzReader(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(append(s.file(), sampleLog...))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		whole, wholeErr := describeLog(bytes.NewReader(file))
		split, splitErr := describeLog(iotest.OneByteReader(bytes.NewReader(file)))
		if whole != split || errors.Is(wholeErr, io.EOF) != errors.Is(splitErr, io.EOF) {
			t.Fatalf("read at once: %q, %v; a byte at a time: %q, %v", whole, wholeErr, split, splitErr)
		}
	})
}

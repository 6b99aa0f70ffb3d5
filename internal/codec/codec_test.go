package codec

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestFieldsSurviveAnyChunking(t *testing.T) {
	long := bytes.Repeat([]byte("long"), ChunkBytes)
	var stream bytes.Buffer
	w := NewWriter(&stream)
	w.Byte(7).Bool(true).Uint(math.MaxUint64).Int(math.MinInt64).Float(-1.5).Bytes(long).List([][]byte{[]byte("a"), {}})
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	want := []any{byte(7), true, uint64(math.MaxUint64), int64(math.MinInt64), -1.5, long, [][]byte{[]byte("a"), {}}}
	for _, chunkBytes := range []int{3, 1000, stream.Len()} {
		rest := bytes.NewBuffer(stream.Bytes())
		r := NewChunkReader(func() ([]byte, error) {
			if rest.Len() == 0 {
				return nil, io.EOF
			}
			return rest.Next(chunkBytes), nil
		})
		got := []any{r.Byte(), r.Bool(), r.Uint(), r.Int(), r.Float(), r.Bytes(), r.List()}
		if r.Err() != nil || r.More() || len(got[6].([][]byte)) != 2 || !reflect.DeepEqual(got[:6], want[:6]) {
			t.Errorf("in chunks of %d: error %v, or the fields differ", chunkBytes, r.Err())
		}
	}
}

func TestFillReadsWhatBytesWould(t *testing.T) {
	var w Writer
	var want [][]byte
	for _, size := range []int{0, 1, 127, 128, 5, 300, 0} {
		want = append(want, bytes.Repeat([]byte{byte(size)}, size))
		w.Bytes(want[len(want)-1])
	}
	for chunkBytes := 1; chunkBytes <= len(w.Buffered()); chunkBytes++ {
		rest, got := bytes.NewBuffer(w.Buffered()), make([][]byte, len(want))
		r := NewChunkReader(func() ([]byte, error) {
			if rest.Len() == 0 {
				return nil, io.EOF
			}
			return rest.Next(chunkBytes), nil
		})
		if r.Fill(got); r.Err() != nil || r.More() || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("in chunks of %d: error %v, or the fields differ", chunkBytes, r.Err())
		}
		if r.Fill(got[:1]); !errors.Is(r.Err(), io.ErrUnexpectedEOF) {
			t.Fatalf("past the end: got %v", r.Err())
		}
	}
}

func TestHugeDeclaredSizesFail(t *testing.T) {
	input := new(Writer).Uint(1 << 60).Byte(1).Buffered()
	for _, read := range []func(*Reader){func(r *Reader) { r.Bytes() }, func(r *Reader) { r.List() }} {
		r := NewReader(input)
		if read(r); !errors.Is(r.Err(), io.ErrUnexpectedEOF) {
			t.Errorf("got %v", r.Err())
		}
	}
}

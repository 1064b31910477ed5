package codec

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

func roundTrip[V any](t *testing.T, values ...V) {
	t.Helper()
	c, err := New[V]()
	if err != nil {
		t.Fatal(err)
	}
	var decoded []V
	for _, v := range values {
		encoded := append([]byte(nil), c.Encode(v)...)
		decoded = append(decoded, c.Decode(encoded))
		// A decoded value may be kept, whatever becomes of its bytes.
		clear(encoded)
	}
	if !reflect.DeepEqual(decoded, values) {
		t.Errorf("got %#v, want %#v", decoded, values)
	}
}

type tree struct {
	name     string
	weight   float32
	tags     [2]string
	children []tree
	counts   map[string][]int16
	next     *tree
}

type stamped struct {
	time.Time
	Note string
}

func TestValuesComeBack(t *testing.T) {
	roundTrip(t, int64(math.MinInt64), 0, 7)
	roundTrip(t, true, false)
	roundTrip(t, "", "a\x00\xff", strings.Repeat("long", 5000))
	roundTrip(t, []byte("one"), []byte("two"))
	roundTrip(t, struct{}{})
	roundTrip(t, struct {
		a byte
		b [3]float64
	}{1, [3]float64{2, 3, 4}})
	roundTrip(t, [][]byte{nil, {}, {1}}, [][]byte{}, nil)
	none := map[string][]int16{}
	roundTrip(t,
		tree{"root", 1.5, [2]string{"x", ""}, []tree{{name: "leaf", counts: none}}, map[string][]int16{"a": {1, 2}, "b": {3}}, &tree{name: "next", counts: none}},
		tree{name: "bare"})
	roundTrip(t, stamped{time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), "kept beside an embedded type's marshalling"})
}

func formats[V any](t *testing.T, v V, want string, wantJSON bool) {
	t.Helper()
	c, err := New[V]()
	if err != nil {
		t.Fatal(err)
	}
	if text, isJSON, err := c.Format(v); string(text) != want || isJSON != wantJSON || err != nil {
		t.Errorf("%#v: got %q, JSON %t, %v", v, text, isJSON, err)
	}
}

func TestFormat(t *testing.T) {
	formats(t, -12, "-12", true)
	formats(t, uint8(3), "3", true)
	formats(t, 1234567.5, "1234567.5", true)
	formats(t, math.Inf(1), "+Inf", false)
	formats(t, `"a"`, `"a"`, false)
	formats(t, struct{}{}, "", false)
	formats(t, struct{ Tag string }{"<b>"}, `{"Tag":"<b>"}`, true)

	formats(t, []string{"\ufffd", `\ufffd`}, `["�","\\ufffd"]`, true)
}

func refuses[V any](t *testing.T, v V, want string) {
	t.Helper()
	c, err := New[V]()
	if err == nil {
		_, _, err = c.Format(v)
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%#v: got %v, want %q", v, err, want)
	}
}

func TestNothingIsLostInSilence(t *testing.T) {
	refuses(t, struct{ Done chan int }{}, "field Done")
	refuses(t, struct{ sum, n int }{1, 2}, "unexported field sum")
	refuses(t, stamped{Note: "n"}, "beside the embedded Time")
	refuses(t, []string{"\xff"}, "not valid UTF-8")
}

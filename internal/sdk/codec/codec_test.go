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
	none := map[string][]int16{}
	roundTrip(t,
		tree{"root", 1.5, [2]string{"x", ""}, []tree{{name: "leaf", counts: none}}, map[string][]int16{"a": {1, 2}, "b": {3}}, &tree{name: "next", counts: none}},
		tree{name: "bare", counts: none})
	roundTrip(t, stamped{time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), "kept beside an embedded type's marshalling"})
}

func TestUnfitTypeIsNamed(t *testing.T) {
	if _, err := New[struct{ Done chan int }](); err == nil || !strings.Contains(err.Error(), "field Done") {
		t.Errorf("got %v", err)
	}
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

	c, _ := New[struct{ sum, n int }]()
	if _, _, err := c.Format(struct{ sum, n int }{1, 2}); err == nil || !strings.Contains(err.Error(), "unexported field sum") {
		t.Errorf("fields were dropped in silence: %v", err)
	}
}

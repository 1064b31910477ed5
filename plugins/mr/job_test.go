package mr_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

type (
	textJob    = mr.Job[string]
	textTask   = mr.Task[string]
	textValues = mr.Values[string]
)

func emitPair(t *textTask, _ []byte) error {
	key, value := t.Pair()
	t.Emit(key, string(value))
	return nil
}

func expect(t *testing.T, got mrtest.Result, want string) {
	t.Helper()
	if pairs := fmt.Sprint(got.Pairs); pairs != want {
		t.Errorf("got %q, want %q", pairs, want)
	}
}

func TestOrderKeepsKeysWithZeroBytesApartAndInOrder(t *testing.T) {
	keys := []string{"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "a\x00\x00b", "a\x00\xff", "a\x01", "\xff"}
	orders := []string{"", "\x00", "\x00\x00", "\x00\xff", "b", "\xff"}
	options := []mrtest.Option{}
	for _, order := range slices.Backward(orders) {
		options = append(options, mrtest.Text(strings.Join(keys, "\t"+order+"\n")+"\t"+order+"\n"))
	}
	var want []mr.KeyValue
	for _, key := range keys {
		want = append(want, mr.KeyValue{Key: key, Value: strings.Join(orders, "|")})
	}
	job := textJob{
		Map:   emitPair,
		Order: func(dst []byte, v string) []byte { return append(dst, v...) },
		Reduce: func(t *textTask, key []byte, values *textValues) error {
			t.Emit(key, strings.Join(slices.Collect(values.All()), "|"))
			return nil
		},
	}
	for _, reducers := range []int{1, 3} {
		expect(t, mrtest.Run(t, job, append(options, mrtest.Reducers(reducers))...), fmt.Sprint(want))
	}
}

func TestValuesThatOrderAlikeStayInInputOrder(t *testing.T) {
	job := textJob{Map: emitPair, Order: func(dst []byte, v string) []byte { return append(dst, v[0]) }}
	expect(t, mrtest.Run(t, job, mrtest.Text("k\tb2\nk\ta9\nk\tb1\n"), mrtest.Text("k\ta0\n")), "[{k a9} {k a0} {k b2} {k b1}]")
}

func TestOrderIntAndOrderFloat(t *testing.T) {
	ints := []int64{math.MinInt64, -256, -1, 0, 1, 255, 256, math.MaxInt64}
	for i, n := range ints[1:] {
		if bytes.Compare(mr.OrderInt(nil, ints[i]), mr.OrderInt(nil, n)) >= 0 || bytes.Compare(mr.OrderInt(nil, ^ints[i]), mr.OrderInt(nil, ^n)) <= 0 {
			t.Errorf("%d and %d are out of order", ints[i], n)
		}
	}
	floats := []float64{math.Inf(-1), -math.MaxFloat64, -2, -1.5, -math.SmallestNonzeroFloat64, 0, math.SmallestNonzeroFloat64, 1.5, 2, math.Inf(1)}
	for i, f := range floats[1:] {
		if bytes.Compare(mr.OrderFloat(nil, floats[i]), mr.OrderFloat(nil, f)) >= 0 || bytes.Compare(mr.OrderFloat(nil, -floats[i]), mr.OrderFloat(nil, -f)) <= 0 {
			t.Errorf("%g and %g are out of order", floats[i], f)
		}
	}
	if !bytes.Equal(mr.OrderFloat(nil, 0), mr.OrderFloat(nil, math.Copysign(0, -1))) {
		t.Error("the two zeros are equal, and must leave the order to what is appended next")
	}
}

func TestSetupAndTeardownSurroundEachAttempt(t *testing.T) {
	var calls []string
	note := func(call string) func(*textTask) error {
		return func(t *textTask) error {
			calls = append(calls, call+t.Source())
			t.Emit([]byte(call), "x")
			return nil
		}
	}
	job := textJob{
		Setup: note("setup"), Teardown: note("teardown"),
		Map:     func(t *textTask, _ []byte) error { return note("map:")(t) },
		Combine: func(a, b string) string { return a + b },
	}
	got := mrtest.Run(t, job, mrtest.File("a", "1\n2\n"), mrtest.File("empty", ""))
	expect(t, got, "[{setup x} {map: xx} {setup xx} {teardown xx} {teardown x}]")
	if want := "setup map:a map:a teardown setup teardown setup teardown"; strings.Join(calls, " ") != want {
		t.Errorf("the calls are %q, want %q", calls, want)
	}
}

func TestCombineFoldsNeighboursInOrder(t *testing.T) {
	job := textJob{Map: emitPair, Combine: func(a, b string) string { return a + b }}
	expect(t, mrtest.Run(t, job, mrtest.Text("k\tc\nj\t1\nk\ta\n"), mrtest.Text("k\tb\nk\td\n")), "[{j 1} {k cabd}]")
}

func TestAPanicInCombineFailsTheJobEvenIfMapRecovers(t *testing.T) {
	for _, recovers := range []bool{false, true} {
		job := mr.Job[int]{
			Map: func(t *mr.Task[int], line []byte) error {
				if recovers {
					defer func() { _ = recover() }()
				}
				t.Emit([]byte("k"), len(line))
				return nil
			},
			Combine: func(a, b int) int { return a + 1/(3-b) },
		}
		_, err := mrtest.Try(job, mrtest.Text("a\nbad\n"+strings.Repeat("a\n", 1000)))
		want := map[bool]string{false: "divide by zero", true: "the function recovered"}[recovers]
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "task.go") {
			t.Errorf("want %q and no call of the SDK's, got %v", want, err)
		}
	}
}

func TestCombineTakesWideValues(t *testing.T) {
	type histogram [4096]int64
	job := mr.Job[histogram]{
		Map: func(t *mr.Task[histogram], line []byte) error {
			t.Emit(line, histogram{4095: 1})
			return nil
		},
		Combine: func(a, b histogram) histogram { return histogram{4095: a[4095] + b[4095]} },
		Reduce: func(t *mr.Task[histogram], key []byte, values *mr.Values[histogram]) error {
			for h := range values.All() {
				t.Write(key, fmt.Append(nil, h[4095]))
			}
			return nil
		},
	}
	expect(t, mrtest.Run(t, job, mrtest.Text("a\nb\na\n")), "[{a 2} {b 1}]")
}

func TestValuesMayBeKept(t *testing.T) {
	type visit struct {
		Page []byte
		Tags []string
	}
	// There are more values than fit in one of the reducer's buffers.
	const n = 100_000
	var kept []visit
	var page []byte
	mrtest.Run(t, mr.Job[visit]{
		Map: func(t *mr.Task[visit], _ []byte) error {
			for i := range n {
				page = strconv.AppendInt(page[:0], int64(i), 10)
				t.Emit(nil, visit{page, []string{"tag " + string(page)}})
			}
			return nil
		},
		Reduce: func(_ *mr.Task[visit], _ []byte, values *mr.Values[visit]) error {
			kept = slices.Collect(values.All())
			return nil
		},
	}, mrtest.Text("once\n"))
	if len(kept) != n {
		t.Fatalf("got %d values, want %d", len(kept), n)
	}
	for i, v := range kept {
		if want := strconv.Itoa(i); string(v.Page) != want || v.Tags[0] != "tag "+want {
			t.Fatalf("value %d has become %q", i, v)
		}
	}
}

func TestALoopOverValuesMayStopAndResume(t *testing.T) {
	job := textJob{Map: emitPair, Reduce: func(t *textTask, key []byte, values *textValues) error {
		for range 2 {
			for value := range values.All() {
				t.Emit(key, value)
				break
			}
		}
		return nil
	}}
	expect(t, mrtest.Run(t, job, mrtest.Text("a\t1\na\t2\na\t3\nb\t4\nc\t5\n")), "[{a 1} {a 2} {b 4} {c 5}]")
}

func TestMisuseEndsTheJobWithItsCause(t *testing.T) {
	mapping := func(do func(*textTask)) textJob {
		return textJob{Map: func(t *textTask, _ []byte) error { do(t); return nil }}
	}
	reducing := func(do func(*textTask, *textValues)) textJob {
		return textJob{Map: emitPair, Reduce: func(t *textTask, _ []byte, values *textValues) error { do(t, values); return nil }}
	}
	refused := func(word string, err error) {
		t.Helper()
		if failure, ok := errors.AsType[*task.Failure](err); !ok || !failure.Permanent || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error that is not tried again and says %q", err, word)
		}
	}
	for _, c := range []struct {
		word string
		job  textJob
	}{
		{"no Map", textJob{}},
		{"Order and Combine", textJob{Map: emitPair, Combine: func(a, _ string) string { return a }, Order: func(dst []byte, _ string) []byte { return dst }}},
		{"reducers: 0", mapping(func(t *textTask) { t.Write(nil, nil) })},
		{"csv", mapping(func(t *textTask) { t.Field("name") })},
		{"csv", reducing(func(t *textTask, _ *textValues) { t.Field("name") })},
		{"twice", reducing(func(_ *textTask, values *textValues) {
			_, _ = slices.Collect(values.All()), slices.Collect(values.All())
		})},
	} {
		_, err := mrtest.Try(c.job, mrtest.Text("a\n"))
		refused(c.word, err)
	}
	_, err := mrtest.Try(mr.Job[chan int]{Map: func(*mr.Task[chan int], []byte) error { return nil }}, mrtest.Text("a\n"))
	refused("chan int", err)
}

func TestThereIsNoRecordOutsideMap(t *testing.T) {
	job := textJob{Map: emitPair, Teardown: func(t *textTask) error {
		if key, value := t.Pair(); len(key)+len(value)+len(t.Source())+len(t.Input()) > 0 {
			return fmt.Errorf("the record is %q, %q of %q", key, value, t.Source())
		}
		return nil
	}}
	mrtest.Run(t, job, mrtest.Input("named"), mrtest.Text("a\tb\n"))
}

func TestRetryAfterBlamesNoRecord(t *testing.T) {
	_, err := mrtest.Try(textJob{Map: func(*textTask, []byte) error {
		return fmt.Errorf("fetching: %w", mr.RetryAfter(time.Minute, errors.New("429")))
	}}, mrtest.Text("a\n"))
	failure, ok := errors.AsType[*task.Failure](err)
	if !ok || failure.RetryAfter != time.Minute || failure.Suspects != nil || failure.Message != "fetching: 429" {
		t.Errorf("got %#v", failure)
	}
}

package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

const query = "?Signature=secret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

// server keeps objects in memory. The storage package tests against a real S3 server.
type server struct {
	url      string
	objects  sync.Map
	requests atomic.Int64
}

// serve lets intercept, if it is not nil, answer the nth request in the server's place.
func serve(t *testing.T, intercept func(n int64, w http.ResponseWriter, r *http.Request) bool) *server {
	s := &server{}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := s.requests.Add(1); intercept != nil && intercept(n, w, r) {
			return
		}
		w.Header().Set("ETag", `"v1"`)
		if r.Method == http.MethodPut {
			if data, err := io.ReadAll(r.Body); err == nil {
				s.objects.Store(r.URL.Path, data)
			}
		} else if data, ok := s.objects.Load(r.URL.Path); ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data.([]byte)))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(listening.Close)
	s.url = listening.URL
	return s
}

func (s *server) put(name string, data []byte) (url string) {
	s.objects.Store("/"+name, data)
	return s.url + "/" + name + query
}

func TestFetchCutsRangesIntoPieces(t *testing.T) {
	s, data, root := serve(t, nil), noise(2*PieceSize+100), t.TempDir()
	url := s.put("object", data)
	downloads := []Download{
		{URL: url, ETag: "v1", Offset: 7, Length: 2*PieceSize + 1, Path: "in/large"},
		{URL: url, Offset: 3, Length: 5, Path: "in/deep/small"},
		{URL: url, Path: "empty"},
	}
	var moved atomic.Int64
	if err := Fetch(t.Context(), root, downloads, func(n int64) { moved.Add(n) }); err != nil {
		t.Fatal(err)
	}
	var requests, total int64
	for _, d := range downloads {
		if !bytes.Equal(must(os.ReadFile(filepath.Join(root, string(d.Path)))), data[d.Offset:][:d.Length]) {
			t.Errorf("%s differs", d.Path)
		}
		requests, total = requests+FetchRequests(d.Length), total+d.Length
	}
	if s.requests.Load() != requests || moved.Load() != total {
		t.Errorf("%d requests moved %d bytes, want %d and %d", s.requests.Load(), moved.Load(), requests, total)
	}
}

func TestFetchErrors(t *testing.T) {
	s := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/denied":
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", r.URL)
		case "/no-ranges":
			fmt.Fprint(w, "0123456789")
		default:
			return false
		}
		return true
	})
	url := s.put("object", []byte("0123456789"))
	for want, d := range map[string]Download{
		ErrChanged.Error(): {URL: url, ETag: "v0", Length: 1, Path: "f"},
		ErrMissing.Error(): {URL: s.url + "/nothing" + query, Length: 1, Path: "f"},
		"shorter":          {URL: url, Offset: 5, Length: 6, Path: "f"},
		"AccessDenied":     {URL: s.url + "/denied" + query, Length: 1, Path: "f"},
		"the range":        {URL: s.url + "/no-ranges" + query, Offset: 2, Length: 1, Path: "f"},
		"HTTPS client":     {URL: strings.Replace(url, "http", "https", 1), Length: 1, Path: "f"},
		"not valid":        {URL: "http://\n" + query, Length: 1, Path: "f"},
		"cannot go to":     {URL: url, Length: 1, Path: "../f"},
	} {
		d.Name = "the input"
		got := fmt.Sprint(Fetch(t.Context(), t.TempDir(), []Download{d}, nil))
		if !strings.Contains(got, want) || !strings.Contains(got, d.Name) || strings.Contains(got, "secret") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func shortenStalls(t *testing.T) {
	usual := stallLimit
	stallLimit = 300 * time.Millisecond
	t.Cleanup(func() { stallLimit = usual })
}

func TestStalledBodyIsResumed(t *testing.T) {
	shortenStalls(t)
	for etag, want := range map[string]error{`"v1"`: nil, `"v0"`: ErrChanged} {
		s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) bool {
			switch n {
			case 1:
				w.Header().Set("ETag", etag)
				w.Header().Set("Content-Length", "10")
				fmt.Fprint(w, "abcd")
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			case 2:
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return n <= 2
		})
		body := must(Open(t.Context(), s.put("object", []byte("0123456789")), "", 0, -1))
		got, err := io.ReadAll(body)
		if body.Close(); !errors.Is(err, want) || want == nil && string(got) != "abcd456789" {
			t.Errorf("after %s: read %q, %v", etag, got, err)
		}
	}
}

func TestSendTriesPartsAgain(t *testing.T) {
	shortenStalls(t)
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) bool {
		switch n {
		case 1:
			must(io.Copy(io.Discard, r.Body))
			<-r.Context().Done()
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			w.WriteHeader(http.StatusInternalServerError)
		}
		return n <= 3
	})
	ticket := Ticket{URLs: []string{s.put("0", nil), s.put("1", nil), s.put("2", nil)}, PartSize: 4}
	if etags, err := Send(t.Context(), strings.NewReader("0123456789"), 10, ticket, nil); !slices.Equal(etags, []string{"v1", "v1", "v1"}) {
		t.Fatal(etags, err)
	}
	for i, want := range []string{"0123", "4567", "89"} {
		if got, _ := s.objects.Load(fmt.Sprint("/", i)); string(got.([]byte)) != want {
			t.Errorf("part %d is %q, want %q", i, got, want)
		}
	}
	if _, err := Send(t.Context(), strings.NewReader("0123"), 10, ticket, nil); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("sending too few bytes: %v", err)
	}
	if _, err := Send(t.Context(), strings.NewReader("0123"), 4, ticket, nil); err == nil {
		t.Error("a ticket for another size was used")
	}
}

func TestRetryEnds(t *testing.T) {
	fail := func() error { return Passing{io.ErrClosedPipe} }
	err := Retry(t.Context(), time.Millisecond, fail)
	if _, passing := errors.AsType[Passing](err); passing || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("out of patience: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Retry(ctx, time.Hour, fail); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestPartsAreWithinS3Limits(t *testing.T) {
	for size := int64(MaxObjectSize); size > 0; size = size * 9 / 10 {
		parts, each := int64(Parts(size)), PartSize(size)
		if parts > 10_000 || each < 5<<20 || each > 5<<30 || parts*each < size || (parts-1)*each >= size {
			t.Errorf("%d bytes go in %d parts of %d", size, parts, each)
		}
	}
}

func bundleOf(t *testing.T, segments [][]byte) []byte {
	dir := t.TempDir()
	var paths []string
	for y, segment := range segments {
		paths = append(paths, filepath.Join(dir, task.SegmentName(0, y)))
		if err := os.WriteFile(paths[y], segment, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	content, size, err := Bundle(paths)
	if err != nil {
		t.Fatal(err)
	}
	// Reads of 7 bytes start and end everywhere.
	var whole bytes.Buffer
	must(io.CopyBuffer(struct{ io.Writer }{&whole}, io.NewSectionReader(content, 0, size+1), make([]byte, 7)))
	if want := BundleSize(len(segments), int64(len(slices.Concat(segments...)))); size != want || int64(whole.Len()) != want {
		t.Fatalf("the bundle has %d bytes and claims %d, want %d", whole.Len(), size, want)
	}
	return whole.Bytes()
}

func TestSegmentsComeBackOrAreDamaged(t *testing.T) {
	segments := [][]byte{{}, noise(100), {}, {}, noise(1), noise(300)}
	s, whole := serve(t, nil), bundleOf(t, segments)
	maps := []task.MapOutput{
		{ID: "missing", URL: s.url + "/missing"},
		{ID: "good", Index: 7, URL: s.put("good", whole)},
		{ID: "zeroed", URL: s.put("zeroed", make([]byte, len(whole)))},
		{ID: "empty", URL: s.put("empty", nil)},
		{ID: "short", URL: s.put("short", whole[:len(whole)-1])},
	}
	for y, want := range segments {
		dir, wantDamaged := t.TempDir(), []int{0, 2, 3}
		if y == len(segments)-1 {
			wantDamaged = append(wantDamaged, 4)
		}
		if damaged := must(FetchSegments(t.Context(), dir, maps, y, nil)); !slices.Equal(damaged, wantDamaged) {
			t.Errorf("partition %d: damaged = %v, want %v", y, damaged, wantDamaged)
		}
		if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "good", task.SegmentName(7, y)))), want) {
			t.Errorf("partition %d differs", y)
		}
		before := s.requests.Load()
		must(FetchSegments(t.Context(), dir, maps[1:2], y, nil))
		if got := s.requests.Load() - before; got != SegmentRequests(int64(len(want))) {
			t.Errorf("partition %d took %d requests", y, got)
		}
	}
}

func TestBundleRefusesLinks(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(os.Args[0], link); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Bundle([]string{link}); err == nil {
		t.Error("a link was bundled")
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(uint16(2), int64(100), int64(5), uint8(0))
	f.Fuzz(func(t *testing.T, partition uint16, offset, length int64, bit uint8) {
		entry := appendEntry(nil, int(partition), offset, length)
		gotOffset, gotLength, err := parseEntry(entry, int(partition))
		sound := offset >= BundleSize(int(partition)+1, 0) && length >= 0 && offset+length >= offset
		if sound != (err == nil) || sound && (gotOffset != offset || gotLength != length) {
			t.Errorf("got %d, %d, %v", gotOffset, gotLength, err)
		}
		entry[bit/8%entrySize] ^= 1 << (bit % 8)
		if _, _, err := parseEntry(entry, int(partition)); err == nil {
			t.Error("a flipped bit went unnoticed")
		}
	})
}

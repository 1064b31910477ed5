package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
	"github.com/mrctl/mrctl/test/cluster"
)

func TestListingsArePaged(t *testing.T) {
	s, folder := newS3(t), cluster.Prefix(t)
	want := make([]string, 1100)
	err := parallel.Each(t.Context(), len(want), func(ctx context.Context, i int) error {
		want[i] = fmt.Sprintf("%02d/%02d", i/100, i%100)
		_, err := s.Put(ctx, Join(folder, want[i]), strings.NewReader(""), 0)
		return err
	})
	if got := names(t, s, folder); err != nil || !slices.Equal(got, want) {
		t.Fatalf("listed %d of %d objects; %v", len(got), len(want), err)
	}
	if err := s.RemoveAll(t.Context(), folder); err != nil || names(t, s, folder) != nil {
		t.Errorf("RemoveAll left %d objects; %v", len(names(t, s, folder)), err)
	}
}

func TestCopyBetweenAnyStores(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", cluster.NewProxy(t, cluster.Flaky(4)).URL)
	var stores Stores
	must(stores.S3()).copyPartSize = 1
	local, remote := t.TempDir(), cluster.Prefix(t)
	for _, size := range []int{0, 1000, 33 << 20} {
		data := noise(size)
		object := put(t, Local{}, Join(local, "first"), string(data))
		for _, to := range []string{Join(remote, "a b+c"), Join(remote, "b"), Join(local, "c"), Join(local, "d")} {
			stale := object
			stale.Version = "0123456789abcdef0123456789abcdef"
			if _, err := stores.Copy(t.Context(), stale, to); !errors.Is(err, ErrChanged) {
				t.Errorf("copy of a stale version of %d bytes to %s: %v", size, to, err)
			}
			object = must(stores.Copy(t.Context(), object, to))
			if got := must(must(stores.For(to)).Stat(t.Context(), to)); got != object {
				t.Errorf("Copy returned %v, and Stat %v", object, got)
			}
		}
		if !bytes.Equal(must(os.ReadFile(object.Address)), data) {
			t.Errorf("%d bytes changed on the way", size)
		}
	}
}

func TestWorkerUsesOnlyItsURLs(t *testing.T) {
	proxy := cluster.NewProxy(t, cluster.Flaky(2))
	s, folder, ctx := must(NewS3()), cluster.Prefix(t), t.Context()
	if err := s.SetPodEndpoint(proxy.URL); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int64{0, 10, 33 << 20} {
		data, address := noise(int(size)), Join(folder, "out")
		upload := must(s.BeginUpload(ctx, address, size))
		if _, err := upload.Complete(ctx, nil); err == nil {
			t.Error("Complete worked with no parts")
		}
		etags := must(transfer.Send(ctx, bytes.NewReader(data), size, upload.Ticket, nil))
		object := must(upload.Complete(ctx, etags))
		if again := must(upload.Complete(ctx, etags)); again != object {
			t.Errorf("a second Complete gave %v, want %v", again, object)
		}
		root, signed := t.TempDir(), must(s.SignGet(ctx, address))
		err := transfer.Fetch(ctx, root, []transfer.Download{{URL: signed, ETag: object.Version, Length: size, Path: "in"}}, nil)
		if err != nil || !bytes.Equal(must(os.ReadFile(Join(root, "in"))), data) || !strings.HasPrefix(signed, proxy.URL) {
			t.Errorf("%d bytes did not come back through the pods' endpoint: %v", size, err)
		}
	}
	upload := must(s.BeginUpload(ctx, Join(folder, "small"), 3))
	if _, err := transfer.Send(ctx, strings.NewReader("longer"), 6, upload.Ticket, nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("sending more than the ticket's size: %v", err)
	}
	if _, err := upload.Complete(ctx, []string{"etag"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Complete of an object that was never sent: %v", err)
	}
}

func TestUnfinishedUploadsAreAborted(t *testing.T) {
	s, folder, ctx := newS3(t), cluster.Prefix(t), t.Context()
	aborted := must(s.BeginUpload(ctx, Join(folder, "aborted"), 1<<30))
	must(s.BeginUpload(ctx, Join(folder, "dir/swept"), 1<<30))
	must(s.BeginUpload(ctx, Join(folder, "dir2/kept"), 1<<30))
	if err := errors.Join(aborted.Abort(ctx), aborted.Abort(ctx), s.RemoveAll(ctx, Join(folder, "dir"))); err != nil {
		t.Fatal(err)
	}
	at := must(s.locate(ctx, folder))
	left := must(at.client.ListMultipartUploads(ctx, at.name, at.prefix(), "", "", "", 1000)).Uploads
	if len(left) != 1 || left[0].Key != at.prefix()+"dir2/kept" {
		t.Errorf("unfinished uploads: %+v", left)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	folder := cluster.Prefix(t)
	for want, c := range map[string]struct{ variable, value, address string }{
		"no such bucket":            {"AWS_REGION", "us-east-1", "s3://no-such-bucket/key"},
		"there is no such bucket":   {"AWS_REGION", "", "s3://no-such-bucket/key"},
		"check the AWS credentials": {"AWS_SECRET_ACCESS_KEY", "wrong", Join(folder, "key")},
		"s3://bucket/key":           {"AWS_REGION", "", "s3:///key"},
		"cannot reach S3":           {"AWS_ENDPOINT_URL", strings.Replace(os.Getenv("AWS_ENDPOINT_URL"), "http", "https", 1), Join(folder, "key")},
	} {
		t.Run(want, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			s := newS3(t)
			_, statErr := s.Stat(t.Context(), c.address)
			_, listErr := s.List(t.Context(), c.address)
			for _, err := range []error{statErr, listErr} {
				if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestLeasePassesOnWhenItsHolderIsCutOff(t *testing.T) {
	taker, address := newS3(t), Join(cluster.Prefix(t), "lock")
	var cut atomic.Bool
	t.Setenv("AWS_ENDPOINT_URL", cluster.NewProxy(t, func(*http.Request) cluster.Fault {
		if cut.Load() {
			return cluster.Reset
		}
		return cluster.Pass
	}).URL)
	first, releaseFirst, err := newS3(t).Lock(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	cut.Store(true)
	_, release, err := taker.Lock(t.Context(), address)
	if errors.Is(err, ErrLocked) { // A renewal was under way at the cut.
		_, release, err = taker.Lock(t.Context(), address)
	}
	if err != nil {
		t.Fatal(err)
	}
	if first.Err() == nil {
		t.Error("two hold the lock")
	}
	cut.Store(false)
	releaseFirst()
	if _, err := taker.Stat(t.Context(), address); err != nil {
		t.Errorf("the old holder removed the new one's lease: %v", err)
	}
	release()
	if _, err := taker.Stat(t.Context(), address); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the lease outlived its release: %v", err)
	}
}

func TestOneOfManyTakesTheLease(t *testing.T) {
	address := Join(cluster.Prefix(t), "lock")
	store := must(NewS3())
	var holders atomic.Int32
	var takers sync.WaitGroup
	for range 4 {
		takers.Go(func() {
			if _, release, err := store.Lock(t.Context(), address); err == nil {
				holders.Add(1)
				t.Cleanup(release)
			} else if !errors.Is(err, ErrLocked) {
				t.Error(err)
			}
		})
	}
	takers.Wait()
	if holders.Load() != 1 {
		t.Errorf("%d hold the lock", holders.Load())
	}
}

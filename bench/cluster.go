package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/storage"
)

func clusterRows() group {
	onDocker := wordCount.trial("docker", "Docker")
	onDocker.prepare = needsCluster(onDocker.prepare)
	return group{name: "cluster", rows: []row{{
		name: "wordcount", title: "Word count, 1 GiB, on Kubernetes with S3", mrctl: onKubernetes(wordCount),
		against: all(onDocker, transfer(onDocker)), target: within(2),
	}}}
}

func needsCluster(prepare preparer) preparer {
	return func(ctx context.Context, p *place) (sampler, error) {
		if os.Getenv("MRCTL_TEST_BUCKET") == "" {
			return nil, fmt.Errorf("%w: it needs the test cluster: test/cluster/run go run ./bench -run cluster", errUnavailable)
		}
		return prepare(ctx, p)
	}
}

// remote is a new folder in the test cluster's S3 server, with a copy of the input in its subfolder "in".
type remote struct {
	storage.Stores
	s3     *storage.S3
	folder string
}

// withRemote calls use with a remote, and then deletes that.
func withRemote(ctx context.Context, p *place, use func(*remote) (sample, error)) (s sample, err error) {
	r := &remote{folder: "s3://" + os.Getenv("MRCTL_TEST_BUCKET") + "/bench-" + strings.ToLower(rand.Text())}
	if r.s3, err = r.S3(); err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, r.s3.RemoveAll(context.WithoutCancel(ctx), r.folder)) }()
	if err := r.copyFolder(ctx, storage.Local{}, p.input.Dir, r.path("in")); err != nil {
		return s, err
	}
	return use(r)
}

func (r *remote) path(name string) string { return storage.Join(r.folder, name) }

func (r *remote) copyFolder(ctx context.Context, store storage.Store, from, to string) error {
	objects, err := store.List(ctx, from)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if _, err := r.Copy(ctx, object, to+strings.TrimPrefix(object.Address, from)); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) read(ctx context.Context, object storage.Object) error {
	content, err := r.s3.Open(ctx, object, 0, -1)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, content)
	return err
}

func onKubernetes(j job) *trial {
	j = j.with(fmt.Sprintf("kubernetes: {registry: %q, insecure_registry: true}", os.Getenv("MRCTL_TEST_REGISTRY")+"/bench"))
	pulled := false
	j.run = func(ctx context.Context, p *place) (sample, error) {
		return withRemote(ctx, p, func(r *remote) (sample, error) {
			run := func(input, output string, flags ...string) (sample, error) {
				return runJob(ctx, p, append(flags, "--runtime", "kubernetes",
					"--input", input, "--output", r.path(output), "--work-dir", r.path(output+"-work"))...)
			}
			if !pulled {
				// A small job with a few pods pushes the image, and has the nodes pull it.
				if _, err := r.s3.Put(ctx, r.path("word"), strings.NewReader("word\n"), 5); err != nil {
					return sample{}, err
				}
				if _, err := run(r.path("word"), "first", "--reducers", "4"); err != nil {
					return sample{}, err
				}
				pulled = true
			}
			s, err := run(r.path("in"), "out")
			if err != nil {
				return s, err
			}
			return s, r.copyFolder(ctx, r.s3, r.path("out"), filepath.Join(p.folder, "out"))
		})
	}
	t := j.trial("kubernetes", "")
	t.prepare = needsCluster(t.prepare)
	return t
}

// transfer moves what the last run of like would have moved through S3: it
// reads the input, writes and reads the maps' output, and writes the reducers'.
func transfer(like *trial) *trial {
	prepare := func(_ context.Context, p *place) (sampler, error) {
		return func(ctx context.Context) (sample, error) {
			runs := p.peers[like].samples
			if len(runs) == 0 {
				return sample{}, errors.New("no run says how many bytes to move")
			}
			return withRemote(ctx, p, func(r *remote) (sample, error) {
				inputs, err := r.s3.List(ctx, r.path("in"))
				if err != nil {
					return sample{}, err
				}
				return timed(func() error { return r.move(ctx, inputs, runs[len(runs)-1].run.Tasks, p.engine.NCPU) })
			})
		}, nil
	}
	return &trial{name: "transfer", label: "its bytes through S3", set: like.set, prepare: needsCluster(prepare)}
}

func (r *remote) move(ctx context.Context, inputs []storage.Object, tasks []history.Task, atOnce int) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, object := range inputs {
		group.Go(func() error { return r.read(ctx, object) })
	}
	for i, t := range tasks {
		group.Go(func() error {
			noise := io.LimitReader(mathrand.NewChaCha8([32]byte{}), t.Stats.BytesOut)
			object, err := r.s3.Put(ctx, r.path(strconv.Itoa(i)), noise, t.Stats.BytesOut)
			if err != nil || t.Kind != "map" {
				return err
			}
			return r.read(ctx, object)
		})
	}
	return group.Wait()
}

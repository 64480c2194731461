package git_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

func Example() {
	repo, err := git.NewRepository(git.RepositoryOptions{URL: "https://me:password@git.example.com/acme/shop.git"})
	if err != nil {
		log.Fatal(err)
	}
	// This is the Renderer of a sync.Config.
	renderer := git.New(repo, git.Options{Revision: "main", Path: "deploy"})

	// A request's revision wins over the default. A full commit id resolves without asking the server.
	commit, err := renderer.Resolve(context.Background(), render.Request{Revision: "8F2D6C1B0A9E8D7C6B5A49382716059483726150"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(repo.URL(), commit)
	// Output: https://git.example.com/acme/shop.git 8f2d6c1b0a9e8d7c6b5a49382716059483726150
}

func ExampleNewWebhook() {
	hook, err := git.NewWebhook(git.WebhookOptions{
		Secret: "shared with GitLab",
		OnPush: func(_ context.Context, push git.Push) {
			if push.Concerns("git@git.example.com:acme/shop.git", "main") {
				fmt.Println("refresh the shop")
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	body := `{"ref": "refs/heads/main", "project": {"web_url": "https://git.example.com/acme/shop"}}`
	request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
	request.Header.Set("X-Gitlab-Event", "Push Hook")
	request.Header.Set("X-Gitlab-Token", "shared with GitLab")
	hook.ServeHTTP(httptest.NewRecorder(), request)
	// Output: refresh the shop
}

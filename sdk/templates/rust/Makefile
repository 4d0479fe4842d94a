# make push IMAGE=registry.example/my-plugin:0.1.0
.PHONY: push
push:
	$(if $(IMAGE),,$(error Set IMAGE to the tag to push to))
	cargo build --offline --release
	cd target/release && oras push $(ORAS_FLAGS) --artifact-type application/vnd.davit.plugin.v1 \
		"$(IMAGE)" libmy_plugin.so:application/vnd.davit.plugin.so.v1

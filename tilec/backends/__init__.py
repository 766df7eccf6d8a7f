"""The families that come with tilec. Each module gathers one from the layers below, as its `BACKEND`."""

# From the repository's root: docker build --file deploy/Dockerfile --tag gamay .
FROM mambaorg/micromamba:2-debian12-slim AS build
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates make libzookeeper-mt-dev
WORKDIR /source
COPY . .
RUN make install PREFIX=/opt/gamay

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 gamay \
    && install --directory --owner gamay /var/lib/gamay
COPY --from=build /opt/gamay /opt/gamay
ENV PATH=/opt/gamay/bin:$PATH
USER 10001
WORKDIR /var/lib/gamay
VOLUME /var/lib/gamay
EXPOSE 9000 8099 5432
ENTRYPOINT ["gamay"]
# It refuses to start until it is also given --users or --allow-unauthenticated.
CMD ["standalone", "--data-dir", "/var/lib/gamay", "--host", "0.0.0.0"]

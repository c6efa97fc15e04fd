# From the project's folder: docker build --file deploy/docker/Dockerfile --tag station .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ARG EXTRAS=""
COPY . /source
RUN python /source/deploy/bundle.py --extras "${EXTRAS}" --out /bundle \
    && python /bundle/install.py /opt/station

FROM ${BASE}
COPY --from=build /opt/station /opt/station
RUN useradd --system --uid 502 --user-group --groups dialout --home-dir /cell station \
    && install --directory --owner station --group station /cell
ENV PATH=/opt/station/bin:${PATH} NUMBA_CACHE_DIR=/cell/.cache STATION_OUTPUT_KEPT=1
USER station
WORKDIR /cell
VOLUME /cell
ENTRYPOINT ["station"]
# It exits once its cycle worker has hung for 30 s, so a restart policy is the watchdog.
CMD ["run", "--service"]

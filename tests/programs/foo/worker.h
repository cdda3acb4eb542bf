/* A library's worker thread, which does each job before the call that gave it returns. */
#pragma once
#include "require.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t job_given, job_done;
static void (*job)(void *);
static void *job_argument;

static void *work(void *unused) {
    for (;;) {
        OK(sem_wait(&job_given));
        job(job_argument);
        OK(sem_post(&job_done));
    }
    return unused;
}

static void on_worker(void (*function)(void *), void *argument) {
    if (!job) {
        pthread_t worker;
        OK(sem_init(&job_given, 0, 0) || sem_init(&job_done, 0, 0));
        OK(pthread_create(&worker, NULL, work, NULL));
    }
    job = function;
    job_argument = argument;
    OK(sem_post(&job_given));
    OK(sem_wait(&job_done));
}
